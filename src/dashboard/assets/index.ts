import charts from "./charts.css" with { type: "text" };
import components from "./components.css" with { type: "text" };
import script from "./enhance.js" with { type: "text" };
import forms from "./forms.css" with { type: "text" };
import frame from "./frame.css" with { type: "text" };
import icon from "./icon.svg" with { type: "text" };
import reports from "./reports.css" with { type: "text" };

export const ASSETS = {
  "style.css": { type: "text/css", text: frame + components + forms + charts + reports },
  "enhance.js": { type: "text/javascript", text: script },
  "icon.svg": { type: "image/svg+xml", text: icon },
};
