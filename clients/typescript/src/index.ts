export { Client } from "./generated/client.js";
export type { Code } from "./generated/codes.js";
export { HongbaoError } from "./error.js";
export type * from "./generated/models.js";
export type { FeedPage, Page } from "./pages.js";
export type { CallOptions, KeyOptions, Options } from "./transport.js";
export { BadSignature, WebhookVerifier, type WebhookHeaders } from "./webhook.js";
