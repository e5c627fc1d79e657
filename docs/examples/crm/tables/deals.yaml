id: 3
name: deals
fields:
  - { id: 1, name: title, type: single-line-text, required: true }
  - { id: 2, name: company, type: relationship, relatedTable: companies, displayField: name }
  - { id: 3, name: stage, type: single-select, options: [Lead, Offer, Won, Lost], default: Lead }
  - { id: 4, name: amount, type: currency, currency: EUR, min: 0 }
  - { id: 5, name: closes_on, type: date }
permissions:
  inherit: companies
