# A small CRM: who we sell to, and what we are selling them.
name: crm
version: 1.0.0
description: Companies, their contacts, and the deals in progress.

auth:
  strategies:
    - type: emailAndPassword
  roles:
    - name: sales
      description: Works on deals

env:
  - key: CHAT_TOKEN
    description: Lets the app post to the team's chat

connections:
  - name: chat
    type: bearer
    props:
      token: $env.CHAT_TOKEN

tables:
  - $ref: ./tables/companies.yaml
  - $ref: ./tables/contacts.yaml
  - $ref: ./tables/deals.yaml

pages:
  - $ref: ./pages/contacts.yaml
  - $ref: ./pages/pipeline.yaml

automations:
  - $ref: ./automations/announce-win.yaml
