// How views read from the server and change it. An answer is tied to its request, so none is shown for another.
import { call, callForAll } from "./api.js";
import { useEffect, useRef, useState } from "./html.js";
import { store } from "./store.js";

const RETRY_MILLISECONDS = 2000;

const rounds = store(0);

/** Has every view ask again. Each keeps what it shows until its new answer is there. */
export const refresh = () => rounds.set(rounds.get() + 1);

const mayPass = (error) => !error.status || error.status === 429 || error.status >= 500;

/**
 * The `data` or `error` that answers this very request; until then it is `busy`. A request with `list` gets all pages.
 * `earlier` is the last answer to any request, with that request, for a view that would otherwise flicker.
 * `delay` lets typing pause first. `again(data)` gives the milliseconds after which to ask again, if ever.
 * It also asks again whenever `occasion` changes.
 */
export function useAnswer(request, { delay = 0, again, occasion } = {}) {
  const asked = request ? JSON.stringify(request) : null;
  const round = rounds.use();
  const [last, setLast] = useState({});

  useEffect(() => {
    if (!asked) return;
    const leaving = new AbortController();
    let timer = setTimeout(ask, last.asked ? delay : 0);

    async function ask() {
      const outcome = await (request.list ? callForAll : call)(request, leaving.signal).then(
        (data) => ({ data }),
        (error) => ({ error }),
      );
      if (leaving.signal.aborted) return;
      const isPassing = outcome.error && mayPass(outcome.error);
      setLast((before) => ({ ...(isPassing && before.asked === asked && before), asked, request, ...outcome }));
      const wait = again && (isPassing ? RETRY_MILLISECONDS : outcome.data && again(outcome.data));
      if (wait) timer = setTimeout(ask, wait);
    }

    return () => {
      clearTimeout(timer);
      leaving.abort();
    };
  }, [asked, round, occasion]);

  const { data, error } = asked && last.asked === asked ? last : {};
  const busy = Boolean(asked) && last.asked !== asked;
  return { data, error, busy, earlier: asked && last.data ? last : null, mayRetry: error && mayPass(error) };
}

/** For a control that changes something. Its handlers, `doing(work)`, work one at a time and keep the `error`. */
export function useAction() {
  const [state, setState] = useState({});
  const isWorking = useRef(false);

  const doing = (work) => async (event) => {
    event.preventDefault();
    if (isWorking.current) return;
    isWorking.current = true;
    setState({ busy: true });
    try {
      await work();
      setState({});
    } catch (error) {
      setState({ error });
    }
    isWorking.current = false;
  };

  return { ...state, doing };
}

/** Also a refusal or a lost answer may mean that what is shown is out of date. */
export const change = (request) => call(request).finally(refresh);
