// Three endpoints of a few milliseconds, for service_targets.py. The port is the argument.
const http = require("node:http");

const EXTRA = 0;

const orders = Array.from({ length: 8000 }, (_, id) => ({
  id,
  name: `No. ${(id * 7919) % 200}`,
  cents: (id * 104729) % 10000,
}));
const stored = JSON.stringify(orders.slice(0, 7000));

const routes = {
  "GET /health": () => "ok",
  "GET /orders": () => JSON.parse(stored).slice(-600),
  "GET /sales": () => [...orders].sort((a, b) => b.cents - a.cents).slice(0, 20),
  "POST /orders": (body) => {
    const { cents } = JSON.parse(body);
    const lines = orders.map((order) => `${order.id},${order.name},${order.cents / cents}`);
    return { size: lines.join("\n").length };
  },
};

function cpu() {
  const { user, system } = process.cpuUsage();
  return user + system;
}

http
  .createServer((request, response) => {
    const started = cpu();
    let body = "";
    request.on("data", (chunk) => (body += chunk));
    request.on("end", () => {
      const key = `${request.method} ${request.url}`;
      const answer = JSON.stringify(routes[key](body));
      const now = cpu();
      const until = now + (now - started) * (key === "GET /orders" ? EXTRA : 0);
      while (cpu() < until);
      response.statusCode = request.method === "POST" ? 201 : 200;
      response.end(answer);
    });
  })
  .listen(Number(process.argv[2]), "127.0.0.1");
