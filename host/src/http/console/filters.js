// The fields that filter the journal. Each edits one of the API's keys in the page's `query`.

import { h } from "./dom.js";
import { field } from "./parts.js";

const TEXTS = [
  ["skill", "Skill"],
  ["version", "Version"],
  ["user", "User"],
  ["conversation", "Conversation"],
  ["id", "Call or trace id"],
];
const PERIODS = [
  ["", "Any time"],
  ["15min", "Last 15 minutes"],
  ["1h", "Last hour"],
  ["24h", "Last 24 hours"],
  ["7d", "Last 7 days"],
];
const ERRORS = `approval_denied approval_required busy cancelled conflict crashed invalid_arguments
  invalid_handler invalid_output missing_dependency not_eligible not_implemented outcome_unknown
  permission_denied rate_limited resource_limit skill_error timeout unavailable unknown_skill`;
const KEYS = [...TEXTS.map(([key]) => key), "since", "until", "failed", "error", "before"];

/** What the API is asked for. */
export const filterOf = (query) =>
  Object.fromEntries(KEYS.map((key) => [key, query.get(key)?.trim()]));

export function filterForm(query, onchange) {
  const set = (changes) => {
    for (const [key, value] of Object.entries({ ...changes, before: "" })) {
      if (value) query.set(key, value);
      else query.delete(key);
    }
    onchange();
  };
  const text = ([name, label]) => {
    const oninput = ({ target }) => set({ [name]: target.value });
    return field(label, h("input", { type: "search", name, value: query.get(name), oninput }));
  };

  const outcomes = [["", "Any"], ["true", "Failed"], ...ERRORS.split(/\s+/).map((it) => [it, it])];
  const outcome = select(outcomes, query.get("error") ?? query.get("failed"), (value) =>
    set(value === "true" ? { failed: value, error: "" } : { failed: "", error: value }),
  );

  // A period and a first moment are two ways to say `since`.
  const from = moment(query.get("since"), (since) => {
    period.value = since ? "from" : "";
    set({ since });
  });
  const period = select(PERIODS, from.value ? "" : query.get("since"), (since) => {
    from.value = "";
    set({ since });
  });
  period.append(h("option", { value: "from", hidden: true, selected: !!from.value }, "A set time"));

  return h(
    "form.filters",
    { onsubmit: (event) => event.preventDefault() },
    TEXTS.map(text),
    field("Outcome", outcome),
    field("Since", period),
    field("From", from),
    field(
      "Until",
      moment(query.get("until"), (until) => set({ until })),
    ),
  );
}

/** It also shows a `chosen` value that is none of its options. */
function select(options, chosen, onchange) {
  const isOther = chosen && !options.some(([value]) => value === chosen);
  return h(
    "select",
    { oninput: ({ target }) => onchange(target.value) },
    [...options, ...(isOther ? [[chosen, chosen]] : [])].map(([value, label]) =>
      h("option", { value, selected: value === chosen }, label),
    ),
  );
}

/** It is shown in local time, and given in UTC. */
function moment(time, onchange) {
  const date = new Date(/^\d{4}-/.test(time) ? time : Number.NaN);
  const value = new Date(date - date.getTimezoneOffset() * 60_000).toJSON()?.slice(0, 19);
  const oninput = ({ target }) => onchange(new Date(target.value).toJSON());
  return h("input", { type: "datetime-local", step: 1, max: "9999-12-31T23:59", value, oninput });
}
