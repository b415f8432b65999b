// Preloaded into the "everything" server, which has no setting for its address and would take every interface.
const { Server } = require("node:net");
const { listen } = Server.prototype;

Server.prototype.listen = function (...given) {
  const ready = given.filter((argument) => typeof argument === "function");
  return listen.call(this, { host: "127.0.0.1", port: Number(process.env.PORT) }, ...ready);
};
