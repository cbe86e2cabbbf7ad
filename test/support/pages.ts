import { DomUtils, parseDocument } from "htmlparser2";

const { findAll, findOne, textContent } = DomUtils;

/** What a browser would post for a form's controls as they stand. */
function valuesOf(form) {
  const controls = findAll(({ attribs }) => "name" in attribs && !("disabled" in attribs), form.children);
  return controls.flatMap(({ name: tag, attribs, children }) => {
    if (tag === "button" || (attribs.type === "checkbox" && !("checked" in attribs))) return [];
    if (tag === "textarea") return [[attribs.name, textContent(children)]];
    const chosen =
      tag === "select" && (findOne((option) => "selected" in option.attribs, children) ?? children[0]);
    return [[attribs.name, (chosen ? chosen.attribs : attribs).value ?? ""]];
  });
}

/** A signed-in visitor without scripts, who keeps cookies and follows redirects. Paths are below the tenant's overview. */
export async function signIn(gateway, tenantId: string, token: string) {
  const cookies = new Map();

  async function request(path: string, body?: URLSearchParams) {
    const cookie = [...cookies.values()].join("; ");
    const response = await fetch(gateway.url + path, {
      method: body ? "POST" : "GET",
      body,
      headers: { cookie, origin: gateway.url },
      redirect: "manual",
    });
    for (const line of response.headers.getSetCookie()) cookies.set(line.split("=")[0], line.split(";")[0]);
    const html = await response.text();
    if (response.headers.has("location")) return request(response.headers.get("location"));
    const main = findOne(({ name }) => name === "main", parseDocument(html.replaceAll("<", " <")).children);
    return {
      path,
      status: response.status,
      html,
      text: textContent(main).replace(/\s+/g, " "),
      /** Presses the first button for an action, in the form about `target` if that is given. */
      press(action: string, typed = {}, target?: string) {
        const form = findAll(({ name }) => name === "form", parseDocument(html).children).find(
          (each) =>
            findOne(({ attribs }) => attribs.name === "action" && attribs.value === action, each.children) &&
            (!target || valuesOf(each)[0][1] === target),
        );
        const values = new URLSearchParams([...valuesOf(form), ["action", action]]);
        for (const [name, value] of Object.entries(typed)) values.set(name, value);
        return request(form.attribs.action ?? path, values);
      },
    };
  }

  await request("/dashboard/sign-in?next=/dashboard/sign-in", new URLSearchParams({ token }));
  const open = (path: string) =>
    request(path.startsWith("/dashboard") ? path : `/dashboard/tenants/${tenantId}${path}`);
  return Object.assign(open, { cookies });
}
