// Every page works without this script. It adds copying, confirming, chart read-outs and waiting.

const POLL_MS = 2000;
const RESEND_AFTER_MS = 15_000;

/** @param {HTMLButtonElement} button */
function offerCopy(button) {
  const source = button.parentElement.querySelector("pre");
  button.hidden = false;
  button.addEventListener("click", async () => {
    try {
      await navigator.clipboard.writeText(source.textContent);
      button.textContent = "Copied";
    } catch {
      // The clipboard needs HTTPS and permission. Selected text can still be copied by hand.
      getSelection().selectAllChildren(source);
      button.textContent = "Selected";
    }
    setTimeout(() => button.replaceChildren("Copy"), 1500);
  });
}

/** @param {HTMLElement} chart */
function offerReadout(chart) {
  const slots = [...chart.querySelectorAll(".slot")];
  const readout = chart.querySelector(".readout");
  let current = -1;

  /** @param {number} index A slot, or -1 for none. */
  const show = (index) => {
    slots[current]?.classList.remove("current");
    current = index;
    slots[index]?.classList.add("current");
    readout.textContent = slots[index]?.dataset.readout ?? "";
    if (index < 0) return;
    const { left, right } = slots[index].getBoundingClientRect();
    const origin = chart.getBoundingClientRect().left;
    const beside = index < slots.length / 2 ? right + 8 : left - 8 - readout.offsetWidth;
    readout.style.left = `${Math.max(0, Math.min(beside - origin, chart.clientWidth - readout.offsetWidth))}px`;
  };

  chart.addEventListener("pointerover", ({ target }) => show(slots.indexOf(target.closest(".slot"))));
  chart.addEventListener("pointerleave", ({ pointerType }) => pointerType === "mouse" && show(-1));
  chart.addEventListener("focus", () => current < 0 && show(slots.length - 1));
  chart.addEventListener("blur", () => show(-1));
  chart.addEventListener("keydown", (event) => {
    const last = slots.length - 1;
    const wanted = { ArrowLeft: current - 1, ArrowRight: current + 1, Home: 0, End: last }[event.key];
    if (wanted === undefined) return;
    event.preventDefault();
    show(Math.max(0, Math.min(wanted, last)));
  });
}

/** @param {DOMStringMap} awaited The API's usage groups, and how many requests the page already knows of. */
async function reloadAtNextRequest(awaited) {
  const page = document.hidden
    ? undefined
    : await fetch(awaited.await)
        .then((response) => response.json())
        .catch(() => undefined);
  const requests = page?.items?.reduce((sum, group) => sum + group.requests, 0);
  if (requests > Number(awaited.requests)) location.reload();
  else setTimeout(reloadAtNextRequest, POLL_MS, awaited);
}

/** @param {HTMLElement} field Holds an input whose value replaces a placeholder in every text to copy. */
function offerFilling(field) {
  const { fills } = field.dataset;
  const texts = [...document.querySelectorAll(".copyable code")].map((code) => [code, code.textContent]);
  field.hidden = false;
  field.addEventListener("input", ({ target }) => {
    const key = target.value.match(/tt_[0-9a-f]+/)?.[0] ?? fills;
    for (const [code, text] of texts) code.textContent = text.replaceAll(fills, key);
  });
}

document.querySelectorAll("button[data-copy]").forEach(offerCopy);
document.querySelectorAll(".chart").forEach(offerReadout);
for (const { dataset } of document.querySelectorAll("[data-await]")) reloadAtNextRequest(dataset);
document.querySelectorAll("[data-fills]").forEach(offerFilling);

/** Forms with changes that have not been sent, and forms whose answer is on its way. */
const [edited, sent] = [new Set(), new Set()];

document.addEventListener("change", ({ target }) => {
  if ("submits" in target.dataset) target.form.requestSubmit();
  else if (target.closest(".fields")) edited.add(target.form);
});

document.addEventListener("submit", (event) => {
  const { target: form, submitter } = event;
  const questions = [
    submitter?.dataset.confirm,
    [...edited].some((other) => other !== form) &&
      "Your changes elsewhere on this page will not be saved. Go on?",
  ];
  // A second click would abandon the first answer, and the secret that it may hold.
  if (sent.has(form) || !questions.every((question) => !question || confirm(question)))
    return event.preventDefault();
  sent.add(form);
  setTimeout(() => sent.delete(form), RESEND_AFTER_MS);
});

addEventListener("pageshow", () => sent.clear());

// The Worker renders times, so it has to be told the time zone.
const { timeZone } = Intl.DateTimeFormat().resolvedOptions();
// biome-ignore lint/suspicious/noDocumentCookie: the Cookie Store API needs HTTPS, which a local gateway lacks.
document.cookie = `trimtab_time_zone=${encodeURIComponent(timeZone)}; path=/dashboard; max-age=31536000; samesite=lax`;

// On a phone the sections scroll sideways, and the current one may start out of sight.
const section = document.querySelector(".sidebar [aria-current]");
section?.closest("nav").scrollTo({ left: section.offsetLeft - 100 });

// Reloading must neither repeat a change, such as making a key, nor announce it again.
const address = new URL(location.href);
address.searchParams.delete("done");
history.replaceState(null, "", address);
