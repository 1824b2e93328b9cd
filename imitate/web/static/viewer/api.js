// Asking the server, and telling the user what went wrong.

import { setTexts } from "../dom.js";

const GONE = "The viewer has stopped. Run imitate data view again, and open the new link.";

/** The response, or an Error whose message is meant for the user. */
export async function ask(path, options = {}) {
  const response = await fetch(path, options).catch((error) => {
    throw error.name === "AbortError" ? error : new Error(GONE);
  });
  if (!response.ok) throw new Error(await response.text());
  return response;
}

export function showError(error) {
  if (error.name !== "AbortError") setTexts({ error: error.message });
}
