import * as z from "zod";
import { type Limits, limitsSchema, NO_LIMITS } from "../../limits/schema.ts";
import { policySchema } from "../../planner/policy.ts";
import { KEY_STATUSES, type StoredKey, statusOf } from "../../tenancy/keys.ts";
import { layered, pauseOf } from "../../tenancy/principal.ts";
import { modelsSchema } from "../../tenancy/settings.ts";
import { tagsSchema } from "../../tenancy/tags.ts";
import { emailField, nameField, roleField, timeField, timeOf } from "../http/fields.ts";

const terms = z.strictObject({
  name: nameField,
  role: roleField,
  models: modelsSchema,
  expiresAt: timeField.nullable(),
  ...limitsSchema.shape,
  tags: tagsSchema,
});

export const keyChangeSchema = terms.partial().extend({
  expiresAt: timeField
    .refine((time) => Date.parse(time) > Date.now(), "must be in the future")
    .nullable()
    .optional(),
});

export const newKeySchema = keyChangeSchema.extend({
  name: nameField,
  ownerId: z
    .string()
    .max(100)
    .optional()
    .describe("An existing owner. Without it or email, the key gets a new one."),
  email: emailField.optional().describe("The owner's address. They are added if they are new."),
  policy: policySchema.partial().optional(),
});

export const keySchema = z
  .object({
    id: z.string(),
    ownerId: z.string(),
    ...terms.shape,
    hint: z.string().describe("The key's last characters."),
    status: z.enum(KEY_STATUSES),
    paused: z.boolean().describe("Whether this key itself is paused."),
    lapsesAt: timeField.nullable().describe("When it stops working, until its owner signs on again."),
    createdAt: timeField,
    lastUsedAt: timeField.nullable().describe("Right to about a minute."),
    replaces: z.string().nullable().describe("The key that this one was rotated from."),
    replacedBy: z.string().nullable().describe("The key that this one was rotated to."),
    spent: z
      .object({ dayUsd: z.number(), monthUsd: z.number() })
      .optional()
      .describe("Against its budgets. Only in lists."),
  })
  .meta({ id: "Key" });

export const issuedKeySchema = z.object({
  ...keySchema.shape,
  key: z.string().describe("Shown only this once."),
});

export function describeKey(key: StoredKey): z.infer<typeof keySchema> {
  const { id, ownerId, name, role, hint, replaces, replacedBy } = key;
  return {
    id,
    ownerId,
    name,
    role,
    hint,
    status: statusOf(key),
    models: JSON.parse(key.models),
    tags: JSON.parse(key.tags),
    ...layered<Limits>(NO_LIMITS, key.limits),
    createdAt: timeOf(key.createdAt),
    expiresAt: timeOf(key.expiresAt),
    lastUsedAt: timeOf(key.lastUsedAt),
    replaces,
    replacedBy,
    paused: pauseOf(key.pause).paused,
    lapsesAt: timeOf(key.lapsesAt),
  };
}
