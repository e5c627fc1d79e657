# A valid config that uses every section. Its one notice is that it has spellings of both releases.
name: "@acme/shop"
version: 1.2.0-beta.1+build.5
description: Everything at once.
badge: false
admin: true
analytics: { retentionDays: 30 }
llms: { enabled: true }
palette: { enabled: true }
links: [{ slug: sale, to: /, password: $env.A }]
redirects: [{ from: /old, to: / }]
design: { colorScheme: dark, typeScale: { steps: { body: { size: 1rem } } } }
theme:
  colors: { primary: "#112233", on-primary: "rgb(0, 0, 0)" }
  fonts: { body: { family: Inter, weights: [400, 700] } }
  animations: { fade: { duration: 200ms }, spin: true }
  borderRadius: { DEFAULT: 4px }
  breakpoints: { 2xl: 1536px }
languages:
  default: en
  supported: [{ code: en, label: English }, { code: no, label: Norsk, locale: nb-NO }]
  translations: { no: { login.password: Passord } }
scripts:
  external: [{ src: "https://cdn.example.com/a.js", async: true }]
  config: { mapsKey: $env.MAPS_KEY, zoom: 3 }
env:
  - { key: MAPS_KEY, default: $env.OTHER }
  - { key: REGION, default: europe-west, secret: false }
  - { key: OTHER }
  - { key: MAIL }
  - { key: CHAT }
  - { key: BOOKS }
  - { key: SIGN }
  - { key: HOOK }
  - { key: URL }
  - { key: A }
  - { key: B }
  - { key: C }
  - { key: D }
  - { key: E }
auth:
  strategies: [{ type: emailAndPassword }, { type: oauth, providers: [github] }]
  roles: [{ name: clerk, defaultLanding: / }]
  groups: [{ name: night-shift }]
  defaultRole: clerk
  landingPath: /home
  twoFactor: { digits: 6 }
  apiKeys: true
buckets: [{ name: scans, permissions: { upload: [clerk] } }]
systemSources: [{ name: runs, endpoint: /api/runs }]
connections:
  - { name: mail, type: basic, props: { username: shop, password: $env.MAIL } }
  - { name: maps, type: apiKey, props: { key: $env.MAPS_KEY } }
  - { name: chat, type: bearer, props: { token: $env.CHAT } }
  - name: books
    type: oauth2
    props: { clientId: shop, clientSecret: $env.BOOKS, extraAuthParams: { a: $env.A }, extraTokenParams: { b: $env.B } }
tables:
  - id: 1
    name: Key Accounts
    fields:
      - { id: 1, name: name, type: single-line-text, label: Name, searchWeight: A }
      - { id: 2, name: last_total, type: lookup, relationshipField: account, relatedField: total }
      - { id: 3, name: favourite, type: relationship, relatedTable: orders, required: false }
      - { id: 4, name: parent, type: relationship, relatedTable: Key Accounts }
      - { id: 5, name: sales, type: relationship, relatedTable: orders, relationType: one-to-many }
      - { id: 6, name: revenue, type: rollup, relationshipField: sales, relatedField: total, aggregation: SUM }
      - { id: 7, name: sale_count, type: count, relationshipField: sales, filters: { field: paid, operator: equals, value: true } }
    permissions: { read: all, update: [clerk, "group:night-shift"] }
  - id: 2
    name: orders
    fields:
      - { id: 1, name: title, type: long-text }
      - { id: 2, name: total, type: currency, currency: EUR, min: 0, max: 1e6 }
      - { id: 3, name: account, type: relationship, relatedTable: Key Accounts, displayField: name, onDelete: cascade }
      - { id: 4, name: paid, type: checkbox }
      - { id: 5, name: stage, type: single-select, options: [New, { value: Sent, label: On its way }], default: New }
      - { id: 6, name: marks, type: multi-select, options: [Gift, Rush], maxSelections: 2, default: [Gift] }
      - { id: 7, name: gross, type: formula, formula: "ROUND(total * 1.2e0, 2)::numeric" }
      - { id: 8, name: band, type: formula, formula: "CASE WHEN gross > id THEN 'a (b)' ELSE CAST(title AS varchar) END" }
      - { id: 9, name: scan, type: single-attachment, bucket: scans }
      - { id: 10, name: owner, type: user }
      - { id: 11, name: remind, type: button, label: Remind, action: automation, automation: by-hand }
      - { id: 12, name: pitch, type: ai-generate, sourceFields: [title], prompt: "Sell {{title}}" }
      - { id: 13, name: topic, type: ai-categorize, sourceFields: [title], categories: [a, b], computeOn: both }
    primaryKey: { type: composite, fields: [id, title] }
    indexes: [{ name: by_title, fields: [title] }]
    unique: [{ fields: [title, account] }]
    foreignKeys: [{ name: fk, fields: [title], referencedTable: Key Accounts, referencedFields: [name] }]
    views:
      - id: 1
        name: Unpaid
        isDefault: true
        filters: { and: [{ or: [{ field: paid, operator: isFalse, value: null }] }] }
        sorts: [{ field: created_at, direction: desc }]
        fields: [title]
        groupBy: { field: stage }
      - { id: open, name: Open, permissions: { public: true } }
    permissions: { inherit: Key Accounts, fields: [{ field: total, read: [admin] }] }
    rowLevelPermissions: { read: { when: { field: owner, operator: eq, value: $currentUser.id } } }
    aiAccess: { fieldExposure: whitelist, whitelistFields: [title] }
    webhooks:
      - { name: a, url: "https://a.example.com", events: [create], auth: { type: hmac, secret: $env.A }, payload: { includeFields: [id] } }
      - { name: b, url: "https://b.example.com", events: [update], auth: { type: apiKey, key: $env.B } }
      - { name: c, url: "https://c.example.com", events: [delete], auth: { type: bearer, token: $env.C } }
actions:
  - name: sign
    action: { type: crypto, operator: hmac, props: { input: $text, secret: $env.SIGN, algorithm: sha256 } }
  - name: wipe
    action: { type: record, operator: read, props: { table: $table, id: $id } }
automations:
  - name: inbound
    trigger:
      type: webhook
      method: [POST]
      secret: $env.HOOK
      auth: { type: basic, username: shop, password: $env.A, token: $env.B, key: $env.C, secret: $env.D }
      response: { headers: { X-Signed: $env.E } }
    actions:
      - { name: call, type: http, operator: post, props: { url: "https://example.com", connection: chat, headers: { Authorization: Bearer $env.A }, body: { client_secret: $env.B } } }
      - { name: signed, $ref: sign, $vars: { text: hello } }
      - name: each
        type: loop
        operator: each
        props:
          items: "{{call.items}}"
          actions:
            - name: choose
              type: path
              operator: branch
              props:
                paths:
                  - { name: one, actions: [{ name: send, type: webhook, operator: send, props: { url: $env.URL, event: e, secret: $env.A } }] }
                  - { name: two, actions: [{ name: save, type: record, operator: create, props: { table: orders, data: { title: x } } }] }
      - { name: invite, type: auth, operator: createUser, props: { email: a@example.com, name: A, password: $env.A, role: clerk } }
  - name: changed
    trigger: { type: record, table: orders, events: [update], watchFields: [stage], condition: { conditions: [{ field: paid, operator: equals, value: true }] } }
    actions:
      - { name: pause, type: delay, operator: wait, props: { duration: 5m } }
      - { name: track, type: analytics, operator: track, props: { event: paid } }
      - { name: ask, type: ai, operator: agent, props: { agent: helper, task: Check it } }
      - { name: sum, type: data, operator: aggregate, props: { input: "{{ask.rows}}", function: sum, field: total } }
      - { name: next, type: automation, operator: call, props: { name: by-hand } }
  - name: by-hand
    trigger: { type: manual, requiredRole: clerk }
    aiAccess: true
    permissions: { trigger: [clerk] }
    actions: [{ name: all, type: record, operator: list, props: { table: orders } }]
  - name: many
    triggers:
      - { type: cron, expression: "0 */15 9-17 1,15 JAN-jun mon-fri", timezone: Europe/Paris }
      - { type: webhook, method: GET, secret: $env.HOOK }
      - { type: form, form: apply }
      - { type: automation-failure, automations: [changed] }
      - { type: comment, table: orders, filter: { topLevelOnly: true } }
    actions: [{ name: stop, type: flow, operator: stop, props: {} }]
agents:
  - name: helper
    role: clerk
    systemPrompt: Help.
    tools: { tables: [orders], actions: [record.read, email.send] }
    approval: { mode: selective, required: [email.send], timeout: 60, escalation: { after: 30, to: admin } }
    schedule: { cron: "0 9 * * *", taskPrompt: Tidy up. }
    knowledge: { tables: [{ table: orders, fields: [title] }] }
forms:
  - id: 1
    name: apply
    title: Apply
    path: /apply
    submitTo: { table: orders, automation: many, mapping: { size: total } }
    layout: multi-step
    prefill: { title: $query.title }
    availability: { opensAt: 2030-01-01, closesAt: "2030-02-01T00:00:00Z" }
    fields:
      - { kind: section, heading: About you }
      - { kind: table-field, column: title }
      - { kind: standalone, name: size, inputType: number }
      - { kind: signature, name: signed, visibleWhen: { and: [{ field: size, operator: gt, value: 3 }] } }
    steps:
      - { id: first, fields: [title], goToWhen: [{ when: { field: title, operator: empty }, goTo: last }] }
      - { id: last, fields: [size, signed] }
components:
  - { name: banner, type: text, content: $words }
pages:
  - name: home
    path: /
    access: [clerk, "group:night-shift"]
    meta: { title: Home, "og:site_name": Shop }
    sitemap: false
    scripts: { config: { trackerId: $env.A } }
    components:
      - { component: banner, vars: { words: Hello } }
      - { $ref: banner, vars: { words: Again } }
      - { type: form, formRef: apply }
      - { type: data-table, dataSource: { systemSource: runs }, columns: [{ field: anything }] }
      - type: container
        dataSource: { table: Key Accounts }
        children:
          - Plain words
          - { type: button, action: { type: fetch, url: /api/x, headers: { X-Key: $env.A } } }
          - { type: form, action: { type: crud, operation: create, table: orders }, fields: [{ field: title }] }
          - { type: form, action: { type: auth, method: login }, fields: [{ field: password }] }
          - { type: dialog, formRef: apply }
  - name: orders
    path: /orders/:id
    components:
      - { type: table, dataSource: { table: orders }, columns: [{ field: title }], onRowClick: { action: openDrawer, component: side } }
      - { type: drawer, id: side, dataSource: { table: orders }, recordFields: [{ name: title, type: long-text }] }
      - { type: tabs, panels: [{ label: One }] }
      - { type: avatar, label: Ada Lovelace }
      - { type: search-input, scope: page }
