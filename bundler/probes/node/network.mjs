// Sends one GET with no credential to the provider's base URL. It uses Pi's `fetch`, so Pi's proxy and CA settings
// apply, and it watches that request's sockets to learn which stage fails.
import { AsyncLocalStorage } from "node:async_hooks";
import { X509Certificate } from "node:crypto";
import net from "node:net";
import tls from "node:tls";
import { interceptCalls } from "../../hosts/node/runtime-hooks.mjs";

const BODY_BYTES = 16_384;
const TICK_MS = 500;
const DNS_CODES = /^(ENOTFOUND|EAI_)/;
const TLS_CODES = /CERT|SSL|TLS|UNABLE_TO_/;
const LOGIN_PAGE =
  /captive|hotspot|wi-?fi|guest (network|access)|type=["']?password|http-equiv=["']?refresh|\b(log|sign) ?-?(in|on)\b/i;
const INSPECTION_VENDORS =
  /zscaler|netskope|forti(?:net|gate)|palo ?alto|umbrella|blue ?coat|sophos|forcepoint|check ?point|mitmproxy|charles|fiddler|kaspersky|avast|\beset\b|bitdefender/i;

const currentTrace = new AsyncLocalStorage();

/** Test the route to the provider of `model`, for at most `timeoutMs`. */
export async function checkNetwork(model, timeoutMs) {
  if (!model || model.provider === "unknown") return { skipped: "no-model" };
  const url = URL.parse(model.baseUrl ?? "");
  if (!/^https?:$/.test(url?.protocol) || /[{}]/.test(model.baseUrl)) return { skipped: "no-url" };
  url.username = url.password = url.search = url.hash = "";

  const trace = { url, stage: "dns", proxied: false };
  const restoreFunctions = [watchConnections(net, traceTcpSocket), watchConnections(tls, traceTlsSocket)];
  const start = performance.now();
  const result = await currentTrace.run(trace, () => sendRequest(trace, timeoutMs));
  for (const restore of restoreFunctions) restore();
  return {
    ...result,
    ...describeCertificate(trace.certificate),
    https: url.protocol === "https:",
    proxied: trace.proxied,
    duration_ms: Math.round(performance.now() - start),
  };
}

async function sendRequest(trace, timeoutMs) {
  try {
    const response = await fetch(trace.url, { redirect: "manual", signal: createTimeoutSignal(timeoutMs) });
    const serverTime = Date.parse(response.headers.get("date")) + 1000 * (Number(response.headers.get("age")) || 0);
    return {
      status: response.status,
      clock_skew_seconds: serverTime ? Math.round((Date.now() - serverTime) / 1000) : null,
      login_page: await isLoginPage(response, trace.url),
    };
  } catch (error) {
    return describeFailure(error, trace);
  }
}

/** Unlike `AbortSignal.timeout`, this does not count the time in which an extension blocks the event loop. */
function createTimeoutSignal(timeoutMs) {
  const controller = new AbortController();
  let remainingTicks = Math.ceil(timeoutMs / TICK_MS);
  const timer = setInterval(() => {
    if (--remainingTicks > 0) return;
    clearInterval(timer);
    controller.abort(new DOMException("The request timed out", "TimeoutError"));
  }, TICK_MS).unref();
  return controller.signal;
}

function describeFailure(error, trace) {
  const chain = [];
  for (let cause = error; cause && chain.length < 8; cause = cause.cause ?? cause.errors?.[0]) chain.push(cause);
  const proxyStatus = chain
    .map(({ message }) => /^Proxy (?:response \((\d{3})\)|Authentication Required \((407)\))/.exec(message))
    .find(Boolean);
  if (proxyStatus) return { failed_stage: "proxy", status: Number(proxyStatus[1] ?? proxyStatus[2]) };
  const code =
    chain.findLast(({ code }) => typeof code === "string")?.code ?? (error.name === "TimeoutError" ? "ETIMEDOUT" : "");
  // Under Bun the sockets are not visible, and only the code identifies the stage.
  const fallbackStage = DNS_CODES.test(code) ? "dns" : TLS_CODES.test(code) ? "tls" : "tcp";
  return { failed_stage: trace.hasSocket ? trace.stage : fallbackStage, code };
}

async function isLoginPage(response, url) {
  const location = URL.parse(response.headers.get("location") ?? "", url);
  if (response.status === 511) return true;
  if (response.status >= 300 && response.status < 400) {
    return Boolean(
      location && (location.hostname !== url.hostname || /log-?[io]n|portal|captive/i.test(location.pathname)),
    );
  }
  if (!response.ok || !response.headers.get("content-type")?.includes("html")) return false;
  let body = "";
  try {
    for await (const chunk of response.body) if ((body += Buffer.from(chunk)).length > BODY_BYTES) break;
  } catch {} // a truncated page is judged by the part that arrived
  return LOGIN_PAGE.test(body);
}

/** Pass each socket that `module.connect` opens for the check to `onSocket`. Returns a function that restores it. */
function watchConnections(module, onSocket) {
  const { connect } = module;
  interceptCalls(module, "connect", (openSocket, _module, connectOptions) => {
    const socket = openSocket();
    const trace = currentTrace.getStore();
    if (trace) onSocket(socket, connectOptions, trace);
    return socket;
  });
  return () => void (module.connect = connect);
}

function traceTcpSocket(socket, { host, port }, trace) {
  const isHttps = trace.url.protocol === "https:";
  const target = `${trace.url.hostname.replace(/[[\]]/g, "")}:${trace.url.port || (isHttps ? 443 : 80)}`;
  const proxied = `${host}:${port}` !== target;
  Object.assign(trace, { hasSocket: true, proxied, stage: net.isIP(host) ? "tcp" : "dns" });
  socket.on("lookup", (error) => error || (trace.stage = "tcp"));
  socket.prependOnceListener("connect", () => (trace.stage = proxied ? "proxy" : isHttps ? "tls" : "http"));
}

function traceTlsSocket(socket, connectOptions, trace) {
  const isTunnel = Boolean(connectOptions.socket);
  if (isTunnel) trace.stage = "tls";
  else traceTcpSocket(socket, connectOptions, trace);
  if (trace.proxied && !isTunnel) return; // the connection to an HTTPS proxy
  // Node verifies the chain in its own `secure` listener, and discards the socket on failure.
  socket.prependOnceListener("secure", () => (trace.certificate = socket.getPeerCertificate(true)));
  socket.prependOnceListener("secureConnect", () => (trace.stage = "http"));
}

/** Names in a certificate can identify the user's employer, so only fixed facts are returned. */
function describeCertificate(leaf) {
  if (!leaf?.raw) return {};
  const chain = new Set();
  let certificate = leaf;
  while (certificate?.raw && !chain.has(certificate)) {
    chain.add(certificate);
    certificate = certificate.issuerCertificate; // a root is its own issuer
  }
  const top = new X509Certificate([...chain].at(-1).raw);
  const isIssuedBy = (pems) => pems.some((pem) => top.checkIssued(new X509Certificate(pem)));
  const publicRoot = isIssuedBy(tls.rootCertificates);
  const inSystemStore = !publicRoot && isIssuedBy(tls.getCACertificates?.("system") ?? []);
  const issuers = [...chain].map(({ issuer }) => `${issuer?.O} ${issuer?.CN}`).join(" ");
  return {
    issuer: publicRoot ? "public" : inSystemStore ? "system" : "unknown",
    inspection_vendor: publicRoot ? null : INSPECTION_VENDORS.exec(issuers)?.[0].toLowerCase(),
  };
}
