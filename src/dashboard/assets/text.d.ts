// The browser's files are imported `with { type: "text" }` and served from the Worker's own bundle.
declare module "*.css" {
  const text: string;
  export default text;
}
declare module "*.svg" {
  const text: string;
  export default text;
}
declare module "*/enhance.js" {
  const text: string;
  export default text;
}
