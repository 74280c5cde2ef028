-- Reading a member of a payload. The type json keeps it as it was written. Missing, null and the junk "n/a" give null.
CREATE FUNCTION as_text(j json) RETURNS text IMMUTABLE RETURN j #>> '{}';
CREATE FUNCTION as_written(j json) RETURNS jsonb IMMUTABLE RETURN nullif(j::jsonb, 'null');
CREATE FUNCTION as_boolean(j json) RETURNS boolean IMMUTABLE RETURN as_text(j)::boolean;
CREATE FUNCTION filled_in(j json) RETURNS text IMMUTABLE RETURN nullif(nullif(as_text(j), ''), 'n/a');
CREATE FUNCTION as_number(j json) RETURNS numeric IMMUTABLE RETURN filled_in(j)::numeric;
CREATE FUNCTION as_wall_clock(j json) RETURNS timestamp STABLE RETURN filled_in(j)::timestamp;
CREATE FUNCTION as_timestamp(j json) RETURNS timestamptz STABLE RETURN
  CASE json_typeof(j) WHEN 'number' THEN to_timestamp(as_number(j) / 1000) ELSE as_text(j)::timestamptz END;
CREATE FUNCTION elements(j json) RETURNS SETOF json IMMUTABLE
  BEGIN ATOMIC SELECT json_array_elements(CASE json_typeof(j) WHEN 'array' THEN j END); END;

-- Booleans sort before numbers, and those before text. Within a type the order is jsonb's.
CREATE FUNCTION ranked(j jsonb) RETURNS jsonb IMMUTABLE STRICT RETURN
  jsonb_build_array(array_position(ARRAY['boolean', 'number', 'string'], jsonb_typeof(j)), j);

-- A quotient to 34 significant digits. PostgreSQL's own has about 16, or as many decimals as its operands.
CREATE FUNCTION quotient(a numeric, b numeric) RETURNS numeric STABLE STRICT RETURN
  to_char(round(a, 300) / b, '9.' || repeat('9', 33) || 'EEEE')::numeric;

-- percentile_cont works in floats. This repeats it in decimals, and fails unless that is what it rounded.
CREATE FUNCTION exact_percentile(fraction numeric, sorted numeric[], rounded float8) RETURNS numeric
LANGUAGE plpgsql IMMUTABLE STRICT AS $$
DECLARE
  place numeric := 1 + fraction * (cardinality(sorted) - 1);
  below numeric := sorted[floor(place)];
  above numeric := sorted[ceil(place)];
  exact numeric := below + (above - below) * (place - floor(place));
BEGIN
  ASSERT abs(exact - rounded) <= 1e-9 * greatest(abs(sorted[1]), abs(sorted[cardinality(sorted)]));
  RETURN exact;
END $$;

-- Of the records of one value, in order of arrival, those that have no earlier survivor within a span of their time.
CREATE FUNCTION first_arrivals(numbers int[], times timestamptz[], span interval) RETURNS SETOF int
LANGUAGE plpgsql STABLE AS $$
DECLARE
  passed timestamptz[] := '{}';
BEGIN
  FOR i IN 1..cardinality(numbers) LOOP
    IF NOT EXISTS (SELECT FROM unnest(passed) t WHERE times[i] BETWEEN t - span AND t + span) THEN
      passed := passed || times[i];
      RETURN NEXT numbers[i];
    END IF;
  END LOOP;
END $$;
