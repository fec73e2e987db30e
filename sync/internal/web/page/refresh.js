// Keeps the page up to date. It edits only what has changed, so focus, scroll and typed text stay.

const main = document.querySelector("main");
const stale = document.getElementById("stale");

function isSame(a, b) {
  return a.nodeName === b.nodeName && a.id === b.id;
}

function update(shown, fresh) {
  if (shown.nodeType !== Node.ELEMENT_NODE) {
    if (shown.nodeValue !== fresh.nodeValue) shown.nodeValue = fresh.nodeValue;
    return;
  }
  for (const name of shown.getAttributeNames()) {
    if (!fresh.hasAttribute(name)) shown.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (shown.getAttribute(name) !== value) shown.setAttribute(name, value);
  }

  const unused = [...shown.childNodes];
  const wanted = [...fresh.childNodes].map((child) => {
    const i = unused.findIndex((old) => isSame(old, child));
    if (i < 0) return child;
    const [old] = unused.splice(i, 1);
    update(old, child);
    return old;
  });
  unused.forEach((old) => old.remove());
  wanted.forEach((child, i) => {
    if (shown.childNodes[i] !== child) shown.insertBefore(child, shown.childNodes[i] ?? null);
  });
}

async function refresh() {
  const response = await fetch(location.href, { signal: AbortSignal.timeout(30000) });
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html").querySelector("main");
  const focused = document.activeElement;
  const { top, bottom } = focused.getBoundingClientRect();
  update(main, fresh);
  if (!main.contains(focused)) return;
  // A row that has moved loses the focus, and rows above it shift it.
  focused.focus({ preventScroll: true });
  if (top >= 0 && bottom <= innerHeight) scrollBy(0, focused.getBoundingClientRect().top - top);
}

async function keepFresh() {
  for (let goodAt = new Date(); ; ) {
    await new Promise((wake) => setTimeout(wake, "pending" in main.dataset ? 2000 : 10000));
    if (document.hidden) continue;
    try {
      await refresh();
      goodAt = new Date();
      stale.textContent = "";
    } catch {
      stale.textContent = `No answer. This is from ${goodAt.toLocaleTimeString()}.`;
    }
  }
}

keepFresh();
