import { h, put } from '../lib/dom.js';
import { begin } from '../lib/session.js';
import { form, input, labelled, submitButton } from '../ui/form.js';
import { failure } from '../ui/notice.js';
import { brand } from '../ui/shell.js';

/** Asks for a key until one works, and then calls signedIn. */
export function signIn(signedIn, earlierError) {
  const key = input({ type: 'password', required: true });
  const problem = h('div.problem', earlierError && failure(earlierError));
  const go = submitButton('Sign in');
  const submit = async () => {
    go.disabled = true;
    try {
      await begin(key.value.trim());
      signedIn();
    } catch (error) {
      put(problem, failure(error));
      go.disabled = false;
    }
  };
  put(document.body, h('main.signin', form('card.stack', submit, brand(),
    h('h1', 'Sign in to this Riverbed'), labelled('API key', key), problem, go,
    h('p.faint', 'You will see what the key may see. It is kept until this tab closes. Make one with ', h('code', 'wwctl key issue'), '.'))));
  key.focus();
}
