// Instants, as the clocks of a time zone show them.

/** An instant: whole seconds as millis since 1970, and the digits that follow the second. */
export class Moment {
  constructor(millis, fraction) {
    Object.assign(this, { millis, fraction: fraction.replace(/0+$/, '') });
    /** Its place on an axis of milliseconds. */
    this.at = millis + 1000 * Number(`0.${fraction}`);
  }

  /** Reads RFC 3339. */
  static parse(text) {
    const [, fraction = ''] = text.match(/\.(\d+)/) ?? [];
    return new Moment(Date.parse(text.replace(/\.\d+/, '')), fraction);
  }

  static ofNanos(nanos) {
    const fraction = ((BigInt(nanos) % 1_000_000_000n) + 1_000_000_000n) % 1_000_000_000n;
    return new Moment(Number((BigInt(nanos) - fraction) / 1_000_000n), String(fraction).padStart(9, '0'));
  }
}

/** What can be left off the end of a time that is a whole year, month, day, hour or minute. */
export const roundEndings = ['-01-01 00:00:00', '-01 00:00:00', ' 00:00:00', ':00:00', ':00'];

export class Zone {
  #offsets;

  /** A zone that the browser does not know becomes UTC, and is named so. */
  constructor(name = 'UTC') {
    try {
      this.#offsets = new Intl.DateTimeFormat('en', { timeZone: name, timeZoneName: 'longOffset' });
      this.name = name;
    } catch {
      return new Zone();
    }
  }

  /** Such as -05:00. */
  offset({ millis }) {
    return this.#offsets.format(millis).split('GMT')[1] || '+00:00';
  }

  /** Such as 2019-03-10 08:30:00. */
  clock(moment) {
    const [sign, hours, minutes, seconds = 0] = this.offset(moment).match(/^.|\d+/g);
    const ahead = (sign === '+' ? 1000 : -1000) * (hours * 3600 + minutes * 60 + Number(seconds));
    const whole = new Date(moment.millis + ahead).toISOString().slice(0, -5).replace('T', ' ');
    return moment.fraction ? `${whole}.${moment.fraction}` : whole;
  }

  /** Makes what writes each of some moments as briefly as all of them allow. A time of day gets its offset, as clocks go back. */
  writerFor(moments) {
    const clocks = moments.map((moment) => this.clock(moment));
    const ending = [' 00:00:00', ':00'].find((round) => clocks.every((clock) => clock.endsWith(round))) ?? '';
    const withOffset = this.name !== 'UTC' && ending !== ' 00:00:00';
    return (moment) => this.clock(moment).slice(0, -ending.length || undefined) + (withOffset ? ` ${this.offset(moment)}` : '');
  }
}
