// Preloaded into servers that have no setting for their address, and would take every interface.
const net = require("node:net");
const { listen } = net.Server.prototype;

net.Server.prototype.listen = function (port, ...rest) {
  // Given a host, `listen` binds later, and callers that read the port at once would find none.
  const handle = net._createServerHandle("127.0.0.1", Number(port), 4);
  if (typeof handle === "number") throw new Error(`cannot listen on port ${port}: ${handle}`);
  return listen.call(this, handle, ...rest.filter((argument) => typeof argument === "function"));
};
