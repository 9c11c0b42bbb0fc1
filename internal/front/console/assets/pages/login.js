import { call } from "../api.js";
import { field, fill, h, problem } from "../dom.js";

// logIn asks until a login succeeds, and returns the user's name.
export function logIn(said) {
  const { promise, resolve } = Promise.withResolvers();
  const username = h("input", { name: "username", required: true, autocomplete: "username", autocapitalize: "off" });
  const password = h("input", { name: "password", type: "password", required: true, autocomplete: "current-password" });
  const eauth = h("select", { name: "eauth" });
  const chooser = field("Log in with", eauth);
  const trouble = h("div", null, said);
  const submit = h("button.primary", null, "Log in");

  async function offerBackEnds() {
    const offered = (await call("brine/eauth")).eauth;
    fill(eauth, offered.map((name) => h("option", { selected: name === localStorage.getItem("brine-eauth") }, name)));
    chooser.hidden = offered.length < 2;
    if (!offered.length) throw new Error("Nobody can log in, because the master's configuration has no external_auth.");
  }

  async function onsubmit(event) {
    event.preventDefault();
    submit.disabled = true;
    fill(trouble);
    try {
      if (!eauth.value) await offerBackEnds();
      const reply = await call("login", { body: { username: username.value, password: password.value, eauth: eauth.value } });
      localStorage.setItem("brine-eauth", eauth.value);
      resolve(reply.return[0].user);
    } catch (error) {
      fill(trouble, problem(error.message.startsWith("authentication failed") ? new Error("The name or the password is wrong.") : error));
      password.select();
    }
    submit.disabled = false;
  }

  chooser.hidden = true;
  offerBackEnds().catch((error) => fill(trouble, problem(error)));
  document.title = "Log in · Brine";
  fill(document.body, h("main.login", null, h("form.card", { onsubmit },
    h("h1.brand", null, h("img", { src: "icon.svg", alt: "" }), "Brine"), field("Name", username), field("Password", password), chooser, trouble, submit)));
  username.focus();
  return promise;
}
