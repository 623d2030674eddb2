// Which language the console speaks: the one last chosen, or else the browser's.

import { WORDS } from "./words.js";

const LANGUAGES = ["en", "zh"];
const preferred = [localStorage.getItem("language") ?? "", ...navigator.languages];
let language = preferred.map((tag) => tag.split("-")[0]).find((tag) => LANGUAGES.includes(tag)) ?? "en";
const painters = [];

/** Values that any phrase may use. */
export const common = {};

export const locale = () => (language === "zh" ? "zh-CN" : "en");

export const canSay = (name) => Object.hasOwn(WORDS, name);

export function say(name, values = {}) {
  const phrase = WORDS[name][LANGUAGES.indexOf(language)];
  return phrase.replace(/\{(\w+)\}/g, (_, value) => values[value] ?? common[value] ?? "");
}

/** Has `paint` called whenever the language changes. */
export function onLanguage(paint) {
  painters.push(paint);
}

/** Fills in the page's fixed words. */
export function translate() {
  document.documentElement.lang = locale();
  for (const node of document.querySelectorAll("[data-text]")) node.textContent = say(node.dataset.text);
  for (const node of document.querySelectorAll("[data-hint]")) {
    node.placeholder = node.ariaLabel = say(node.dataset.hint);
  }
}

export function switchLanguage() {
  language = LANGUAGES.find((other) => other !== language);
  localStorage.setItem("language", language);
  translate();
  for (const paint of painters) paint();
}
