// An OPC UA client that is not ours, driven by lines of JSON: node client.js FOLDER_FOR_ITS_CERTIFICATE
// Each line [command, ...arguments] is answered with {reply} or {error}. Events come between them, as {event}.
const path = require("node:path");
const readline = require("node:readline");
const opcua = require("node-opcua-client");
const { OPCUACertificateManager } = require("node-opcua-certificate-manager");

const { AttributeIds, DataType, VariantArrayType } = opcua;
const folder = process.argv[2];
const say = (line) => process.stdout.write(`${JSON.stringify(line)}\n`);
console.log = console.error; // The library's warnings must not come between the lines.

const nodeId = (name) => (name.includes("=") ? name : `ns=2;s=${name}`);
const variant = ([type, value]) => ({ dataType: DataType[type], arrayType: VariantArrayType.Scalar, value });
let client, session;

function plain({ dataType, arrayType, value }) {
  const one = (each) => {
    if (dataType === DataType.UInt64) return each[0] * 2 ** 32 + each[1];
    if (dataType === DataType.LocalizedText) return each.text;
    return dataType === DataType.NodeId ? each.toString() : each;
  };
  return arrayType === VariantArrayType.Scalar ? one(value) : Array.from(value, one);
}

const commands = {
  // It trusts only the server certificates in FOLDER/trusted/certs.
  async connect(url, mode, policy) {
    await commands.disconnect();
    client = opcua.OPCUAClient.create({
      applicationName: path.basename(folder),
      clientCertificateManager: new OPCUACertificateManager({ rootFolder: folder }),
      securityMode: opcua.MessageSecurityMode[mode],
      securityPolicy: opcua.SecurityPolicy[policy],
      endpointMustExist: false,
      connectionStrategy: { maxRetry: 0 },
      requestedSessionTimeout: 120_000,
      defaultSecureTokenLifetime: 600_000,
    });
    await client.connect(url);
  },

  async open() {
    session = await client.createSession();
  },

  async disconnect() {
    await client?.disconnect();
    client = session = undefined;
  },

  async endpoints() {
    const all = await client.getEndpoints();
    return all.map((each) => [opcua.MessageSecurityMode[each.securityMode], each.securityPolicyUri.split("#")[1]]);
  },

  // The class and the id of every node below this one
  async browse(name) {
    const wanted = { nodeId: nodeId(name), referenceTypeId: "HasComponent", resultMask: 63 };
    const found = {};
    for (const child of (await session.browse(wanted)).references) {
      found[child.nodeId.value] = opcua.NodeClass[child.nodeClass];
      Object.assign(found, await commands.browse(child.nodeId.toString()));
    }
    return found;
  },

  // Each value, or the name of its bad status
  async read(...names) {
    const values = await session.read(names.map((name) => ({ nodeId: nodeId(name), attributeId: AttributeIds.Value })));
    return values.map((each) => (each.statusCode.isGood() ? plain(each.value) : each.statusCode.name));
  },

  async write(name, typed) {
    const value = { value: variant(typed) };
    return (await session.write({ nodeId: nodeId(name), attributeId: AttributeIds.Value, value })).name;
  },

  async call(name, ...typed) {
    const objectId = nodeId(name.slice(0, name.lastIndexOf(".")));
    const done = await session.call({ objectId, methodId: nodeId(name), inputArguments: typed.map(variant) });
    return [done.statusCode.name, ...(done.outputArguments ?? []).map(plain)];
  },

  // Prints the events of a node with these fields, and returns the subscription's id.
  async subscribe(name, fields) {
    const subscription = await session.createSubscription2({
      publishingEnabled: true,
      requestedPublishingInterval: 100,
      requestedLifetimeCount: 1200,
      requestedMaxKeepAliveCount: 10,
    });
    const item = await subscription.monitor(
      { nodeId: nodeId(name), attributeId: AttributeIds.EventNotifier },
      { queueSize: 1, filter: opcua.constructEventFilter(fields) },
      opcua.TimestampsToReturn.Neither,
    );
    item.on("changed", (values) => {
      say({ event: Object.fromEntries(values.map((each, index) => [fields[index].split(":").pop(), plain(each)])) });
    });
    return subscription.subscriptionId;
  },

  async unsubscribe(id) {
    return (await session.deleteSubscriptions({ subscriptionIds: [id] })).results[0].name;
  },
};

(async () => {
  for await (const line of readline.createInterface({ input: process.stdin })) {
    const [name, ...given] = JSON.parse(line);
    try {
      say({ reply: (await commands[name](...given)) ?? null });
    } catch (error) {
      say({ error: error.message });
    }
  }
  process.exit(0);
})();
