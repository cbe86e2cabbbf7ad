// A grammar unpacks its tables when it is loaded, which must not happen at start-up, and compression is
// synchronous, which rules out import(). That leaves require(): Node and bundlers both run it on first call.
exports.javascript = () => require("@lezer/javascript").parser.configure({ dialect: "jsx" });
exports.typescript = () => require("@lezer/javascript").parser.configure({ dialect: "ts" });
exports.tsx = () => require("@lezer/javascript").parser.configure({ dialect: "ts jsx" });
exports.python = () => require("@lezer/python").parser;
exports.go = () => require("@lezer/go").parser;
exports.rust = () => require("@lezer/rust").parser;
exports.java = () => require("@lezer/java").parser;
exports.cpp = () => require("@lezer/cpp").parser;
