// Finds which parts of a prompt the messages gave. The chat is rendered once more with a mark for each content, which
// shows the template's own text. Searching for the contents would not do: a message may spell a role or a whole turn.

const MARK = /\ue000(\d+)\ue001/;

export const withMarks = (messages) =>
  messages.map((message, at) => ({ ...message, content: message.content && `\ue000${at}\ue001` }));

const formsOf = (content) => [content, content.trimStart(), content.trimEnd(), content.trim()];

/** Half-open spans of `prompt`. Null if the template does more to a content than trim it, or acts on what it says. */
export function spansOfMessages(prompt, markedPrompt, messages) {
  const [opening, ...rest] = markedPrompt.split(MARK);
  if (!prompt.startsWith(opening)) return null;
  const spans = [];
  let position = opening.length;
  for (let at = 0; at < rest.length; at += 2) {
    const following = rest[at + 1];
    const forms = formsOf(messages[rest[at]]?.content ?? "");
    const form = forms.find((each) => prompt.startsWith(each + following, position));
    if (form === undefined) return null;
    spans.push([position, position + form.length]);
    position += form.length + following.length;
  }
  return position === prompt.length ? spans : null;
}
