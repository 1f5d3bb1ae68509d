// Preact, with templates in place of JSX. Whatever a template is given becomes text, never markup.
import htm from "../vendor/htm.js";
import { Component, h } from "../vendor/preact.js";

export { render } from "../vendor/preact.js";
export { useEffect, useErrorBoundary, useLayoutEffect, useMemo, useRef, useState } from "../vendor/preact-hooks.js";

export const html = htm.bind(h);

/** A view that is drawn again only when one of its properties changes. For those of thousands of elements. */
export const memo = (View) =>
  class extends Component {
    shouldComponentUpdate(next) {
      return Object.keys(next).some((name) => next[name] !== this.props[name]);
    }

    render() {
      return h(View, this.props);
    }
  };
