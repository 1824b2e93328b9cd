// Pages build their elements here, so that whatever a user named or wrote stays text.

export const byId = (id) => document.getElementById(id);

/** An element with these properties and children. Strings among the children become text. */
export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** Sets the text of the elements with these ids, leaving alone those that already have it. */
export function setTexts(texts) {
  for (const [id, text] of Object.entries(texts)) {
    if (byId(id).textContent !== String(text)) byId(id).textContent = text;
  }
}
