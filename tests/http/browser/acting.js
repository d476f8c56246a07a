// Pressing the console's buttons, on a network that may lose or hold up an answer.

const backstage = process.env.CONSOLE_BACKSTAGE;

export const button = (scope, name) => scope.getByRole("button", { name, exact: true });

/** Presses the button that opens a dialog, and gives the dialog. */
export async function open(page, scope, label) {
  await button(scope, `${label}…`).click();
  return page.getByRole("dialog");
}

/** The next POST that matches reaches the server, but its answer never comes back. */
export const loseAnswer = (page, pattern) =>
  page.route(
    pattern,
    async (route) => {
      await route.fetch();
      await route.abort();
    },
    { times: 1 },
  );

/** Leaves the requests that match unanswered, until the function that it gives is called. */
export async function holdUp(page, pattern) {
  let release;
  const released = new Promise((resolve) => {
    release = resolve;
  });
  await page.route(pattern, (route) => released.then(() => route.fallback()));
  return release;
}

/** What the webhook has been told. */
export const announced = async () => (await fetch(`${backstage}/webhook`)).json();

/** `stop` or `start`, for Postgres. */
export const turnStore = (how) => fetch(`${backstage}/store/${how}`, { method: "POST" });
