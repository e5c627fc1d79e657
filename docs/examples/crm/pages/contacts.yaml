name: contacts
path: /contacts
access: authenticated
meta:
  title: Contacts
components:
  - $ref: ./header.yaml
  - type: data-table
    dataSource:
      table: contacts
      sort:
        - { field: name, direction: asc }
    columns:
      - { field: name, sortable: true }
      - { field: company, filterable: true }
      - { field: email }
      - { field: phone }
