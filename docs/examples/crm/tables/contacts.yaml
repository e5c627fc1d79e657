id: 2
name: contacts
fields:
  - { id: 1, name: name, type: single-line-text, required: true }
  - { id: 2, name: email, type: email, unique: true }
  - { id: 3, name: phone, type: phone-number }
  - { id: 4, name: company, type: relationship, relatedTable: companies, displayField: name }
permissions:
  inherit: companies
