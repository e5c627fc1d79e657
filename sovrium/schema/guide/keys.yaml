# What each key means, unless its name says so. An entry is the end of a path, and the longest that fits counts, so
# `form.endpoint` wins over `endpoint`. Paths start at `app`, may name their variants, and have * for a free key.

# The root
app: "A Sovrium app. Any value or list item can be {$ref: ./file.yaml}, which stands for that file's content."
app.tables: The app's data.
app.auth: Sign-in, roles and groups. User fields, agents and auth actions need it.
app.pages: What the app shows, each page at a path of its own.
app.components: "Components with a name, which a page places with {component: name, vars}. $x in one stands for vars.x."
app.forms: Forms with a page of their own.
app.automations: Steps that run when something happens.
app.actions: "Templates of steps, used as {name, $ref: template, $vars}."
app.agents: AI agents that act in the app under a role.
app.env: The environment variables that the app needs. Any string can hold $env.NAME.
app.connections: Named credentials for other services.
app.buckets: Where uploaded files go.
app.systemSources: Names for Sovrium's own endpoints, as sources of rows.
app.theme app.design: Colours, fonts and spacing.
app.languages: The app's languages and translations. A page uses one as $t:key.
app.scripts: Scripts for every page.
app.links: Short links, each at /l/<slug>.
app.decisions: A log of decisions about the app.
app.analytics: Counts page views.
app.llms: Publishes /llms.txt, a summary of the site for language models.
app.palette: The command palette.
app.badge: Shows Sovrium's badge.
app.admin: Serves the admin console.

# Words that mean the same everywhere
aiAccess: What AI clients may do with it.
fieldExposure: Which fields an AI client sees. `permissioned` follows the field permissions.
annotations: Hints for the AI client.
requireConfirmation: The AI client asks its user first.
enabled: False switches it off.
icon: An icon's name.
favicons.icon: The path of the icon.
accept: File types, such as image/*,.pdf.
dropZone: Shows an area to drop files on.
maxFileSize: In bytes.
timezone timeZone: An IANA name, such as Europe/Paris.
temperature: Higher gives more varied answers.
systemPrompt: Standing instructions for the model.
model: The AI model's name.
maxTokens: The longest answer, in tokens.
logic: Whether all conditions must hold, or one. The default is and.
and: All of these hold.
or: One of these holds.
in notIn: Compares with each value of a list.
redirectTo: Where a visitor without access is sent.
require: all, authenticated, or a list of roles.
props.locale: A language and region, such as fr-FR.
path.kind: Which part of the signed-in user.
tableSlug: The table whose rows are assigned to the user.
value.kind: Takes the value from the signed-in user or from the page's path.

# Tables
tables.id: Identifies the table across renames. Write it out, and never reuse it.
app.tables.fields: The columns. Every table also has id, created_at, updated_at and deleted_at.
tables.permissions: "Who may do what: all, authenticated, or a list of roles and group:<name> entries."
permissions.fields: Narrower rights for single fields.
permissions.inherit: A table whose permissions this one starts from.
permissions.override: Changes to the inherited permissions.
permanentDelete: Who may delete a row for good. A plain delete only hides it.
restore: Who may bring back a deleted row.
rowLevelPermissions: Limits users to the rows that meet a condition, such as owner eq $currentUser.id.
primaryKey: The default is a counted `id`.
tables.unique: Sets of fields whose values no two rows may share.
tables.foreignKeys: Keys over several columns. For one column, use a relationship field.
tables.constraints: SQL conditions that every row must meet.
constraints.check: An SQL condition over this table's columns.
indexes.where: An SQL condition. Only the rows that meet it are indexed.
tables.views: Saved filters and sort orders.
views.query: SQL that gives the view's rows.
materialized: Stores the view's rows.
refreshOnMigration: Fills a materialized view again at each migration.
views.filters fields.filters: "A test {field, operator, value}, or {and: [...]} or {or: [...]} of them."
filters.operator: Such as equals, notEquals, contains, greaterThan, isTrue or isFalse.
allowDestructive: Lets a migration drop a column and its data. Only the user decides this.
allowForceDelete: Lets a row be deleted for good.
tables.webhooks: URLs that are told when a row changes.
webhooks.payload: What is sent.
backoff strategy: How the wait between attempts grows.
initialDelay maxDelay: In milliseconds.
tables.comments: Comments on this table's rows.
moderation: Whether a comment waits for approval.
threading: Allows replies.
readTracking: Records who has read a comment.
autoApprove: Whose comments skip moderation.
honeypot: Adds a hidden input that only bots fill in.

# Fields
tables.fields.id: Identifies the column across renames. Write it out, and never reuse it.
indexed: Adds a database index.
searchWeight: Rank in full-text search, from A down.
storage: How the database keeps the column.
precision: Digits after the decimal point.
currency.currency formula.currency: A code such as EUR.
symbolPosition: Whether the currency's symbol comes before the amount or after it.
negativeFormat: -5 or (5).
rich-text.toolbar: The editor's buttons.
collaborative: Several people can edit at once.
rating.style: The symbol, such as stars.
autonumber.digits: Pads the number with zeros to this length.
includeTime: Also stores the time of day.
displayFormat: How a duration is shown.
single-select.conditions: Changes that apply while an option is chosen.
relatedTable: The name of the table that it points to.
relationType: The default is many-to-one, which holds one row of the other table.
foreignKey: For one-to-many, the other table's field that points back.
displayField: The field of the other table that names a row.
reciprocalField: The name of this link as seen from the other table.
relatedField: A field of the other table.
onDelete: What happens to this row when the other is deleted.
onUpdate: What happens to this row when the other's id changes.
limitToView: Offers only the rows of one of the other table's views.
allowMultiple: Can hold several at once.
allowCreate: A new row can be made while choosing.
maxLinked: The most rows that can be linked.
relationshipField: The relationship field that leads to the other table.
aggregation: sum, avg, min, max or count.
formula.formula: An SQL expression over this table's fields. Empty brackets, as in NOW(), are refused.
resultType: decimal, integer, boolean, date, datetime or text.
bucket: One of the root `buckets`.
allowedFileTypes allowedMimeTypes: Media types, such as image/png.
storeMetadata: Also stores the file's name, size and type.
button.automation: The name of the automation to run.
visibleWhen: Shows it only while this holds.
requiredWhen: Needs a value only while this holds.
disabledWhen: Cannot be changed while this holds.
json.schema ai-extract.schema: A JSON Schema of the value.
itemType: The type of the items, such as string.
sourceFields: The fields that the model reads.
computeOn: When the value is worked out.
ai-generate.prompt: It may hold {{field}} for each source field.

# Auth
auth.strategies: The ways to sign in.
allowSignUp: Visitors can make their own account.
auth.roles: Roles beyond admin, member and viewer, which are built in.
roles.level: A higher level outranks a lower one.
defaultLanding: Where the role goes after signing in. It needs auth.landingPath.
pickerLanding: Where the role goes if several rows are assigned to the user.
dashboardTier: The role's access to the admin console.
canInvite: Its users can invite others.
invitationTokenExpiry: How long an invitation holds.
auth.groups: Sets of users, named in permissions as group:<name>.
defaultRole: The role of a new user.
twoFactor: One-time codes. It needs the emailAndPassword strategy.
twoFactor.issuer: The name that an authenticator app shows.
twoFactor.period: Seconds for which a code holds.
scopeTables: Tables whose rows can be assigned to users.
landingPath: The path that sends a signed-in user on to their role's landing page.
noAccessPath: Where a user goes who has no landing page.
apiKeys: Users can make API keys.
autoSignIn: Signs a user in right after signing up.

# Variables, connections and buckets
env.default: Used when the variable is not set.
env.secret: Unless this is false, the value is hidden wherever it appears.
apiKey.props.header apiKey.header hmac.header auth.header: The HTTP header that carries it.
list.props.prefix: What the keys start with.
apiKey.props.prefix auth.prefix: Text before the value, such as Bearer.
grantType: Whether a person authorizes it, or the client's own credentials do.
pkce: How the code challenge is made.
authenticationMethod: Where the client's secret is sent.
props.scope: One token for the app, or one for each user.
_test: For Sovrium's own tests.
buckets.public: Anyone can download its files.
permissions.sign: Who may make a signed download link.
signUpload: Who may make a signed upload link.
endpoint: A path of Sovrium's own API.
rowsKey: The key of the response that holds the rows.
idKey: The key that identifies a row.
totalKey: The key of the response that holds the number of rows.
recordKey: The key of the response that holds the record.
system.query systemSources.query source.query contentFrom.query: Query parameters for the endpoint.

# Agents
agents.role: The role whose permissions the agent has.
agents.tools: The tables and actions that it may use.
agents.approval: Which of its actions wait for a person.
approval.required: With selective approval, the actions that wait.
approval.timeout: Seconds to wait.
escalation: Passes a request on to the role `to`, `after` some seconds.
agents.memory: What it remembers between runs.
agents.knowledge: Text that it can search.
agents.schedule: Runs it at set times, with taskPrompt.
agents.mcp: Tools of other MCP servers.
permissions.trigger: Who may run it.
windowSize: How many messages are kept.
retrievalLimit: The most passages for one question.
similarityThreshold: How close a passage must be.
namespace: Keeps these apart from those of other namespaces.
cron cron.expression: Five or six fields, such as '0 9 * * 1-5'.

# Forms
forms.id: A number that no other form has.
forms.path: Its own path. It is also at /forms/<name>.
submitTo: Where the answers go.
submitTo.mapping: Form field, then the column that takes it.
storeSubmission: Keeps a copy of each submission.
table-field.column: A field of the table in submitTo.
calculation.formula: An expression over the form's other fields.
forms.steps: The pages of a multi-step form.
goToWhen: Jumps to another step when a test holds.
fieldGroups: Headings over sets of fields.
forms.access: Who may fill it in. The default is anyone.
availability: When it takes answers.
opensAt closesAt validFrom validUntil: An ISO 8601 date and time.
cta: A button on the page.
rateLimit: The most requests within a time.
perIp perForm: The most submissions in one window.
prefill: First values, by field.
submitter: What a person may do with their own submission.
preserveFields: Fields that keep their values.
antiSpam: Defences against bots.
showSummary: Shows what was sent.

# Automations
automations.trigger: What starts the automation.
automations.triggers: Several triggers, in releases after 0.26.
app.automations.actions: The steps, in order. A string may hold {{trigger.data.record.x}} or {{steps.<name>.x}}.
actions.name: Later steps read this one's result by its name.
app.actions.name: The name by which a step's $ref uses it.
actions.variables: Default values of the $variables in the action.
actions.$ref action.$ref: The name of a template in the root `actions`.
$vars: Values for the template's $variables.
timeout: In milliseconds.
webhook.props.timeout approval.request.props.timeout: How long to wait.
agent.props.timeout: How long the agent may take.
continueOnError: The run goes on if this step fails.
concurrency: How many runs at once.
watchFields: Runs only when one of these fields changes.
record.condition: Runs only when the record meets this.
conditions.field: A field of the table in question, or a template.
respondImmediately: Answers the caller before the steps have run.
webhook.response: The answer to the caller.
requestSchema: A JSON Schema of the body.
querySchema: A JSON Schema of the query parameters.
inputSchema: A JSON Schema of {{trigger.input}}.
rateLimit.window deduplicationWindow expiresIn: In seconds.
deduplicationKey: Requests for which this template gives one value count as one.
requiredRole: The role that may run it.
automation-failure.automations: Those to watch. The default is all.
comment.when: Whether on every comment, or only on approved ones.
respectReadPermissions: Leaves out users who may not read the record.
create.props.data update.props.data upsert.props.data crud.data: Values by field.
runAs: Whose permissions apply.
props.filter: Which records.
props.items props.records: A template that gives a list.
runTypescript.props.input: Values to pass on.
props.input props.left props.right: A template that gives the value to work on.
matchField: The field by which an existing record is found.
continueOnItemError: Goes on with the next item if one fails.
expectedStatus: The status codes that count as success.
props.connection: One of the root `connections`.
props.event: The event's name.
onFalse: Whether the run stops, or only skips on.
branch.props.mode: Whether only the first path whose condition holds is run, or all.
stop.props.status: How the run is recorded.
waitForCompletion: Waits for the other automation to end.
onTimeout: What happens if nothing comes in time.
props.output: The run's result.
inputData: Values to pass on.
props.packages: npm packages that the code imports.
props.until: An ISO 8601 date and time.
callbackId: Names the callback to wait for.
expectedData: What the callback must hold.
queue.props.interval: The time between runs.
call.props.mode: Whether to wait for the other automation.
props.maxDepth: How many calls may stand inside one another.
toc.maxDepth: The deepest level of heading to list.
props.context: More facts for the agent.
props.schema: A JSON Schema of the result.
approvers: all-admins, or a list of people.
props.source: The file, as a template or a URL.
props.destination: Where the result is stored.
link.create.props.destination link.update.props.destination: The path or URL that the link leads to.
sourceKey destinationKey download.props.key signUrl.props.key: A file's key in storage.
props.template: HTML, with {{names}} from `data`.
props.range: Cells, such as A1:D20.
props.fit: How the image meets both a width and a height.
joinKey: The key on which items are paired.
props.ttl: How long the value is kept.
digestKey: Names the collection.
deduplicateBy: The key by which repeated items are dropped.
props.pattern: Made of yyyy, MM, MMM, MMMM, dd, HH, mm, ss, EEE and EEEE. Other letters go in 'quotes'.
utm: Campaign parameters to add to the URL.

# Pages
app.pages.components: What the page shows, from top to bottom.
pages.access: "Who may open it: all, authenticated, a list of roles, or {require, redirectTo}."
pages.meta: The title, and what browsers and search engines are told.
pages.dataSource: The record that $record.<field> reads on this page.
pages.collection: One page for each record of a table.
slugField: The field that the path's last parameter is matched with.
allowedTables: The tables that an AI chat on this page may use.
pages.markdown: Markdown to show as the page.
contentDir: One page for each Markdown file of a directory.
contentDir.index: The file to show at the path without its last parameter.
contentDir.include: A glob of the files to take.
contentDir.filter: Values that a file's front matter must have.
contentDir.nav: A menu of the files.
slugFrom: What gives a file's part of the path.
labelFrom: The front matter key that gives a file's label.
editUrl issueUrl: Where readers are sent to change the file, or to report a fault in it.
pages.source: A Markdown file to show.
toc: A table of contents.
pages.vars: Values for $vars.<key>.
pages.query: Query parameters, each with its allowed values, for $query.<name>.
onUnknown: The value to use for one that is not in the enum.
pages.params: For each :parameter of the path, where its allowed values come from.
pages.window: A span of time that the reader picks, for $window.start and $window.end.
window.param: The query parameter that holds the choice.
pages.requires: The page exists only if the app has all of these.
redirectToFirst: Sends the visitor on to the first row.
hrefTemplate: A path with {key} for values of the row.
pages.toasts: Where short messages appear.
toasts.duration toast.duration onSuccess.duration onError.duration viewTransition.duration: In milliseconds.
scripts.features: Switches for the page's scripts.
scripts.config: Values for the scripts to read.
integrity: The script's hash.
sitemap: False leaves the page out of the sitemap.
rss: Publishes a feed of the collection.
pages.layout: A sidebar of links, one for each record.
archivedField: A field that hides the row when it is set.
activeIndicator: Highlights the row that the user is working on.
viewTransition: The animation between pages.
presence: Shows who else has the page open.
canonical: The page's preferred URL.
robots: Instructions for crawlers.
noindex: Keeps the page out of search engines.
changefreq priority: A hint for crawlers.
openGraph twitter twitterCard: How the page looks when it is shared.
meta.schema structuredData: JSON-LD about the page.
customElements: More elements for the page's head.
dnsPrefetch: Hosts to look up early.
preload: Files to fetch early.
meta.i18n: The title and the description, by language.

# What components share
components.component children.component: The name of one of the root `components`.
components.$ref children.$ref: The same as `component`.
components.vars children.vars components.variables children.variables: Values for its $variables.
components.props children.props: HTML attributes, such as className, href or id.
guidance: Advice on when to use it.
children: What stands inside it.
markdown.content: The Markdown text.
customElements.content: What stands inside the element.
props.content: The text to read, in place of a file.
content: Its text. It may hold $record.<field> or $t:<key>.
i18n: Content and props, by language.
visibility: When it shows.
visibility.condition: A test of the user, such as $user.plan.
visibility.record: A test of the record that it shows.
visibility.query: A test of one of the page's `query` values.
capability: A power that the user must have.
declares: Shows only if the app has this.
unlessDeclares: Shows only if the app lacks this.
runtime: Shows only if this works on the server.
unlessRuntime: Shows only if this does not work on the server.
responsive: Changes by screen width.
interactions: Effects on hover, click and scroll.
click.modal: The id of a dialog to open.
toggleElement: An element to show or hide.
scroll.threshold: How much of it must be in view.
stagger: The delay between children.
search: A search box.
toolbar.search: Shows a search box.
autoSave: Saves edits with no button.
action: What happens when it is used.
app.actions.action: The step. It needs no name.
dataSource: The records to show.
dataSource.mode: Many records, one record, or search results.
dataSource.param system.param: The :parameter of the page's path that picks the record.
dataSource.table: A table's name, or $param.<name>.
dataSource.fields: The fields to load. The default is all.
searchFields: The fields that a search looks in.
dataSource.filter: Tests that all must hold.
dataSource.system optionsSource.system: Reads one of Sovrium's own endpoints.
systemSource: One of the root `systemSources`.
favicons: Icons for browser tabs and home screens.
searchEngine: Where a search runs. `client` is in the browser, and `fts` is full-text search.
debounceMs autoSaveDebounceMs: How long to wait after typing.
targetId: An id by which a filter action names this source.
targetDataSource: The targetId of the source to filter.
refreshMode: How the rows are kept up to date.
bindTo: The name of a channel that links a control to the sources that it filters.
sharedFilter: Which of the channel's params apply.
publishes: Sends its value on a channel, to filter other components.
publishes.param: The name under which the value is sent.
optionsSource select.dataSource: Reads the options from a table or an endpoint.
labelKey: The key of a row that gives its label.
valueKey valueField: What gives a row's value. The default is its id.

# What components do
onSuccess: What follows if it works.
onError: What follows if it fails.
onSuccess.navigate onError.navigate onSuccess.redirect: The path to go to.
onSuccess.type onError.type: What to do.
onSuccess.status: Writes a message into the element `target`.
refetch: The ids of components to load again.
reload: Loads the page again.
confirm: Asks first.
confirm.input: Text that the user must type.
await: Waits for the automation to end.
auth.strategy: The way to sign in.
pendingLabel: The button's text while it waits.
fetch.mode: Whether to call the URL, go to it, download it, or start an OAuth sign-in.
redirectKey: The key of the response that holds a URL to go to.
responseEnvelope: How the response is wrapped.
action.component onRowClick.component onClick.component: The id of the drawer.

# Components' own keys
element: The HTML element.
text.session: Shows this part of the signed-in user.
text.required: Marks a label as that of a required input.
specimen.component: The component to show.
htmlSrc: An HTML file to show.
repeat: Repeats the children for each item of this field of the drawer's record.
defaultRatio: The share of the first pane.
accordionType toggleType: Whether one item at a time, or several.
defaultOpen: The ids of the items that start open.
tabs.panels: The tabs. With children, there is one child for each.
table.layout tabs.layout: "`fill` takes the height that is left."
marqueeFade: Fades the edges.
pauseControl: Adds a pause button.
formRef: One of the root `forms`.
hydrate: False leaves out its script.
drawer.id record-drawer.id: The name by which an openDrawer action opens it.
recordFields: The fields to show.
renderAs: How the value is laid out.
floatingSide floatingAlign: Where it appears beside its trigger.
openDelay closeDelay tooltipDelay autoPlayInterval: In milliseconds.
codeFrame: The frame round the code.
code.copy: Adds a button that copies the code.
code.output: What the command prints.
contentFrom: Builds the code from an endpoint's rows.
badge.threshold: The level of contrast to test for.
pulse: Animates the dot.
avatar.items: Several avatars in a stack.
avatar.max: How many of them show.
qr-code.link: The slug of one of the root `links`.
ecc: The level of error correction.
swatch.token: The name of a colour or an easing of the design.
swatch.source: Whether the value is the declared one, or the one that the browser works out.
contrastAgainst: A colour to measure the contrast with.
preview.subject specimen.subject: The type of component to show.
specimen.annotations: Labels for its parts.
showSnippet: Shows the config that gives it.
showProvenance: Shows where each style comes from.
indeterminate: Neither checked nor unchecked.
allowCustomValue: Takes a value that is not among the options.
emptyOption: A first option that means none.
native: Uses the browser's own list.
date-range-picker.months: How many months show at once.
date-range-picker.presets: Ranges to pick with one click.
uploadAction: The URL or the action that takes the file.
search-input.scope: Searches the page's text, or filters the sources that are bound to it.
combinator: Whether all conditions must hold, or one.
allowAdd: The user can add conditions.
imageBucket: The bucket for pasted images.
submitToTable configField formatField: Where the edited config is stored.
inlinePrefill: First values, which may read $parent.<field>.
lockPrefill: The first values cannot be changed.
activeWhen: The link is the current one while value equals `equals`.
activeProps: Attributes of the current link.
sidebar.groups: Groups of links.
rail: Shrinks to icons below this width.
trackNavigation: Keeps the current link marked as the user moves.
landmark: The name by which screen readers know the group.
groups.source items.source: Makes a link of each row of an endpoint.
activeMatch: How the path must match for the link to be the current one.
showWhen: Shows only under this path.
childrenProps itemProps: Attributes for the inner list or its items.
valuePath: Where in the response the value is.
valueTemplate: Text with values of the response in it.
derive: Builds the trail from the page's path.
breadcrumb.labels: Labels by segment of the path.
breadcrumb.home: A first link to /.
menuItems.separator items.separator: Makes the item a dividing line.
menuItems.toggle items.toggle: Makes the item a checkbox.
siblingCount: How many pages show on each side of the current one.
command-palette.search: An endpoint to search.
kindLabels: Headings by kind of result.
table.columns data-table.columns: "Each is {field}, or {type: actions, actions}."
table.groupBy data-table.groupBy: Groups the rows by a field.
table.toolbar data-table.toolbar: Which controls show above the rows.
dateField: The field that places a record in time.
endDateField: The field that says when it ends.
columnsFrom: Takes the columns from the table's fields.
frozen: Stays in view while the table scrolls sideways.
cellStyle: Class names for the cells that meet a test.
valueLabels: Text to show for each value.
editSelect: Lets the user pick a new value for a field first.
table.selection data-table.selection: Lets the user select rows.
serverSide: Fetches one page at a time.
thenBy: Up to two further levels.
summary: Totals below the rows.
bulkActions: Actions on the selected rows.
noMatchMessage: Shown when a search finds nothing. It may hold {query}.
tableHeaders tableRows: Fixed cells, in place of a dataSource.
rowColorField colorField: The field whose value gives the colour.
table.views: The layouts that the user can switch between.
rowExpand: Opens a row in place, to show more fields.
kanbanGroupBy: The field whose values are the board's columns.
form.fields data-form.fields: The inputs.
control: The kind of input. The default follows the field's type.
form.wizard data-form.wizard: Splits the fields into steps.
form.endpoint data-form.endpoint: Sends the form to a URL.
kanban.card galleryCard: What each card shows.
coverImage: An image, such as $record.photo.
kanban.drag: Lets the user move cards.
persistAction: Saves a move.
swimlanes: Splits the board into rows by a second field.
labelField: The field that names an event.
timeSlotInterval: In minutes.
gridColumns: Cards in a row, by screen width.
hoverOverlay: What covers a card under the pointer.
chartAggregate: Sums up the records, with one point for each value of groupBy.
series: The fields to draw.
series.stack: Series with one stack name are piled up.
tooltip.format: Text with {label} and {value}.
kpiAggregate: Sums up the records to one figure.
kpi.trend: The change to show beside the figure.
kpi.thresholds: Colours, from these values up.
sparkline: A small chart of the last days.
itemTemplate: What each item shows. Its texts may hold $record.<field>.
listDisplay.highlight search.highlight: Marks the words that were searched for.
comments.display: The comments, or only their number.
comments.format commentCount.format: Text with {count}.
nodesKey edgesKey: The key of the response that holds them.
kinds: The kinds of node to take.
matrix.cell: How an edge between a row and a column is drawn.
stations: The nodes along each lane.
reach: Which neighbours of a selected node stand out.

# Design
baseline: Whether this adds to Sovrium's own design, or replaces it.
darkColors: The colours in dark mode.
ramps: Shades of a colour, by name, from 50 (light) to 950.
colorRoles: Colours by purpose. Each is a colour, or a ramp's step such as blue-500.
pairsWith: The role to use on top of this one.
typeScale: Fonts and text sizes.
elevation shadows: Box shadows, by name.
breakpoints: Screen widths, by name.
motion: Durations, easings and animations.
design.density: Sizes for compact, cozy and roomy layouts.
rowY: The padding above and below a row.
controlH buttonH: The height of a control or a button.
floors: The least sizes of a control and of a touch target, in pixels.
byZone: The density of each zone.
design.components: Class names, by type of component and then by part.
replace: Drops Sovrium's own class names.
states: Class names by state and then by part, without the state's prefix.
codeBlock: The theme of highlighted code.
voice: How the app's texts should sound.
zones: Parts of the site, each a path pattern with a name.
accentBudget: How freely the accent colour is used.
clearSpace: The room to keep round the logo.
misuse: What must not be done with the logo.

# The site
languages.fallback: The language to use where a translation is missing.
translations: Language, then key, then text.
persistSelection: Remembers the visitor's choice.
sessionTimeout: In minutes.
llms.full: Also publishes the full text.
localizeTarget: Keeps the visitor's language in the new path.
links.targets: Several destinations, picked by `when` and then by weight.
lifecycle: When the link works.
expiredTo: Where the link leads afterwards.
deciders: Who decided.
touches: The parts of the app that it bears on.
supersedes supersededBy: Another decision's id. Write it on both.
