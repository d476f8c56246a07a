// Signing in, and showing the page that the address names.

import { get, token } from "./api.js";
import { approvalsPage, PAGE } from "./approvals.js";
import { callsPage } from "./calls.js";
import { clearToasts, closeDialogs } from "./dialog.js";
import { fill, h } from "./dom.js";
import { storeHealth } from "./health.js";
import { field, poll, problem, submitting } from "./parts.js";
import { rolloutsPage } from "./rollouts.js";
import { routerPage } from "./router.js";
import { skillPage } from "./skill.js";
import { skillsPage } from "./skills.js";
import { tracePage } from "./trace.js";

/** Each section's page, and its page for one thing. */
const SECTIONS = new Map([
  ["skills", [skillsPage, skillPage]],
  ["router", [routerPage]],
  ["rollouts", [rolloutsPage]],
  ["approvals", [approvalsPage]],
  ["calls", [callsPage, tracePage]],
]);

const main = document.querySelector("main");
const nav = document.querySelector("nav");

let holder = null;
let session = new AbortController();
let visit = new AbortController();

async function navigate() {
  leavePage();
  // A browser never sends the fragment, so the link's token is in no server's log.
  const linked = new URLSearchParams(location.hash.slice(1)).get("token");
  if (linked) {
    history.replaceState(null, "", "#/skills");
    token.set(linked);
  }
  if (linked || !holder) {
    if (!token.get()) return signOut();
    try {
      await signIn();
    } catch (error) {
      return signOut(error);
    }
  }
  await showPage();
}

/** Until the next page is there, nothing on this one can be pressed. */
function leavePage() {
  visit.abort();
  closeDialogs();
  main.inert = true;
}

function show(content) {
  fill(main, content);
  main.inert = false;
}

async function showPage() {
  leavePage();
  visit = new AbortController();
  const { signal } = visit;
  const [address, query] = location.hash.split("?");
  const [, asked, subject] = address.split("/");
  const section = SECTIONS.has(asked) ? asked : "skills";
  const [many, one = many] = SECTIONS.get(section);
  for (const link of nav.children) link.ariaCurrent = link.hash === `#/${section}` ? "page" : null;

  let content;
  try {
    const context = { holder, signal, query: new URLSearchParams(query) };
    content = await (subject ? one(context, decodeURIComponent(subject)) : many(context));
  } catch (error) {
    content = problem(error);
  }
  if (signal.aborted) return;
  show(content);
  document.title = `${main.querySelector("h1")?.textContent ?? "Not shown"} · skillhost`;
  main.focus({ preventScroll: true });
  scrollTo(0, 0);
}

async function signIn() {
  const candidate = await get("token");
  if (!candidate.admin) throw new Error(`The token “${candidate.name}” is not an admin token.`);
  holder = candidate;
  nav.hidden = false;
  const leave = () => {
    token.clear();
    signOut();
  };
  const button = h("button.quiet", { onclick: leave }, "Sign out");
  session.abort();
  session = new AbortController();
  const name = h("span.muted", holder.name);
  fill(document.querySelector("#session"), storeHealth(session.signal), name, button);
  poll(session.signal, async () => {
    const { length } = await get("approvals");
    const number = length === PAGE ? `${PAGE}+` : length;
    fill(document.querySelector("#waiting"), number).hidden = length === 0;
  });
}

function signOut(error) {
  holder = null;
  session.abort();
  leavePage();
  clearToasts();
  nav.hidden = true;
  fill(document.querySelector("#session"));
  const output = h("div", error && problem(error));
  const input = h("input", { type: "password", required: true, pattern: "\\s*[!-~]+\\s*" });
  const onsubmit = submitting(output, async () => {
    token.set(input.value.trim());
    await signIn();
    await showPage();
  });
  const hint =
    "One of the admin tokens in skillhost.yaml. With none, open the link that serve printed.";
  const parts = [h("h1", "Sign in"), field("Admin token", input, hint), output];
  show(h("form.card.stack.sign-in", { onsubmit }, parts, h("button.primary", "Sign in")));
  input.focus();
}

addEventListener("hashchange", navigate);
addEventListener("unauthorized", () => {
  if (!holder) return;
  token.clear();
  signOut(new Error("The server no longer knows this token."));
});
addEventListener("keydown", (event) => {
  const search = main.querySelector("[type=search]");
  if (event.key !== "/" || !search || event.target.matches("input, textarea, select")) return;
  event.preventDefault();
  search.focus();
});
document.querySelector("#skip").addEventListener("click", () => main.focus());
navigate();
