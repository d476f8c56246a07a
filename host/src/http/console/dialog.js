// Asking before an action, and saying what came of it.

import { token } from "./api.js";
import { fill, h } from "./dom.js";
import { problem, submitting } from "./parts.js";

const TOAST_MS = 6000;
/** Longer than the server waits for its store to take a change. */
const PATIENCE_MS = 40_000;

/**
 * Asks before `act`, which gives the sentences to report. The dialog stays open, with the reason,
 * if that fails. `act` must be safe to repeat, since an answer can be lost. `refresh` follows once
 * something has been tried and the dialog is closed.
 */
export function confirmThen({ title, body, verb, tone = "primary" }, act, refresh) {
  const output = h("div");
  let isRepeat = false;
  let attempt = null;

  const press = async (controls) => {
    // What has been sent cannot be called back.
    fill(leave, "Close");
    try {
      toast(await act(controls, { isRepeat, signal: AbortSignal.timeout(PATIENCE_MS) }));
      dialog.close();
    } catch (error) {
      const message = explain(error, isRepeat);
      isRepeat ||= !error.isRefusal;
      confirm.disabled = [404, 409].includes(error.status);
      if (confirm.disabled) leave.focus();
      if (dialog.open) fill(output, problem({ message }));
      else toast([`${title}: ${message}`]);
    }
  };
  const onsubmit = submitting(output, (controls) => {
    attempt = press(controls);
    return attempt;
  });
  const onclose = async () => {
    // Its page has gone.
    if (!dialog.isConnected) return;
    if (attempt) await attempt;
    // The next poll reports a failure that lasts.
    if (attempt && dialog.isConnected) Promise.resolve(refresh()).catch(() => {});
    dialog.remove();
  };
  // The double click or the held key that opened it must not also confirm it.
  const onclick = (event) => event.detail > 1 && event.preventDefault();
  const onkeydown = (event) => event.repeat && event.key === "Enter" && event.preventDefault();

  const leave = h("button", { type: "button", onclick: () => dialog.close() }, "Cancel");
  const confirm = h(`button.${tone}`, { onclick }, verb);
  const buttons = h("div.row.end", leave, confirm);
  const dialog = h(
    "dialog",
    { "aria-label": title, onclose, onkeydown },
    h("form.stack", { onsubmit }, h("h2", title), body, output, buttons),
  );
  document.body.append(dialog);
  dialog.showModal();
}

function explain({ isRefusal, message }, isRepeat) {
  if (!isRefusal) return `${message}\nIt may have been done. Another press will not do it twice.`;
  if (isRepeat) return `This press changed nothing, but the one before may have.\n${message}`;
  return `Nothing was changed.\n${message}`;
}

/** A dialog belongs to the page that opened it. */
export function closeDialogs() {
  for (const dialog of document.querySelectorAll("dialog")) {
    dialog.remove();
    dialog.close();
  }
}

export const clearToasts = () => fill(document.querySelector("#toasts"));

function toast(sentences) {
  if (!token.get()) return;
  const notes = sentences.map((sentence) => h("p.toast", sentence));
  fill(document.querySelector("#toasts"), notes);
  setTimeout(() => {
    for (const note of notes) note.remove();
  }, TOAST_MS * notes.length);
}
