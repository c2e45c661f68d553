name: secrets
version: 4.6.0
platformCommand: [{command: echo their secrets}]
