# Every page includes this.
type: container
element: nav
children:
  - { type: link, content: Pipeline, props: { href: / } }
  - { type: link, content: Contacts, props: { href: /contacts } }
