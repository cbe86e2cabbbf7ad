import { parseHeaders } from "../../metering/otlp/headers.ts";
import { Refusal } from "../../refusal.ts";
import { type Field, valuesIn } from "../fields.ts";
import { moment } from "../format.ts";
import type { Page } from "../page.ts";
import { Badge, Card, Empty } from "../ui/basics.tsx";
import { Actions, Button, Form } from "../ui/form.tsx";

const FIELDS: Field[] = [
  {
    name: "url",
    label: "Address",
    kind: "text",
    required: true,
    placeholder: "https://",
    help: "An OTLP/HTTP endpoint. /v1/traces is added unless it ends in /traces.",
  },
  {
    name: "headers",
    label: "Headers",
    kind: "secret",
    help: "Such as authorization=Bearer TOKEN, with commas between them.",
  },
  { name: "encoding", label: "Encoding", kind: "choice", options: ["protobuf", "json"] },
];

export const monitoring: Page = {
  path: "/monitoring",
  nav: { group: "Manage", label: "Monitoring", roles: ["admin", "operator"] },
  async render(visit) {
    const { collector } = await visit.call("GET /api/tenants/{tenantId}/collector");
    return {
      title: "Monitoring",
      intro:
        "Send a span for each request to your OpenTelemetry collector, with its cost, saving and tags, and no content.",
      body: (
        <>
          {collector ? (
            <Card
              title={collector.origin}
              note={`Sent as ${collector.encoding}. Headers: ${collector.headerNames.join(", ") || "none"}.`}
              aside={
                <Actions>
                  <Button action="test-collector">Test</Button>
                  <Button action="remove-collector" confirm={`Stop sending spans to ${collector.origin}?`}>
                    Remove
                  </Button>
                </Actions>
              }
            >
              {collector.lastResult ? (
                <p>
                  <Badge tone={collector.lastResult.startsWith("HTTP 2") ? "good" : "bad"}>
                    {collector.lastResult}
                  </Badge>{" "}
                  since {moment(collector.lastResultSince, visit.timeZone)}
                </p>
              ) : (
                <p class="muted">Nothing has been sent yet.</p>
              )}
            </Card>
          ) : (
            <Card>
              <Empty title="No collector is set" />
            </Card>
          )}
          <Card
            title={collector ? "Replace the collector" : "Set a collector"}
            note={collector && "Its address and headers are both replaced."}
          >
            <Form action="set-collector" submit="Save" fields={FIELDS} values={{ encoding: "protobuf" }} />
          </Card>
        </>
      ),
    };
  },
  actions: {
    "set-collector": {
      done: "The collector is saved. Spans start within a minute.",
      run(visit, form) {
        const { headers = "", ...fields } = valuesIn(form, FIELDS);
        const body = { ...fields, headers: parseHeaders(String(headers), "Headers") };
        return visit.call("PUT /api/tenants/{tenantId}/collector", { body });
      },
    },
    "test-collector": {
      done: "The collector took a test span.",
      async run(visit) {
        const { delivered, result } = await visit.call("POST /api/tenants/{tenantId}/collector/test");
        if (!delivered)
          throw new Refusal(502, "not_delivered", `The collector did not take the span: ${result}.`);
      },
    },
    "remove-collector": {
      done: "No more spans will be sent.",
      run: (visit) => visit.call("DELETE /api/tenants/{tenantId}/collector"),
    },
  },
};
