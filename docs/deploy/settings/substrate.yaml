timezone: Asia/Shanghai
log_format: json
engine_token_mode: 0o640 # The engine is another user, in the token's group.
gateway:
  openai: # or anthropic
    url: https://provider.example/v1
    # api_key_file: /etc/substrate/provider.key
