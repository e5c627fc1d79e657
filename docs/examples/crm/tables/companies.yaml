id: 1
name: companies
fields:
  - { id: 1, name: name, type: single-line-text, required: true, unique: true }
  - { id: 2, name: website, type: url }
  - { id: 3, name: notes, type: long-text }
permissions:
  read: authenticated
  create: [admin, sales]
  update: [admin, sales]
  delete: [admin]
