replicas: 1
image: app:1.0
db:
  host: localhost
  password: ""
