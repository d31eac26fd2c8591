# At api.slack.com/apps, choose Create New App, then From a manifest, and paste this. docs/chat.md has the other steps.
display_information:
  name: onshift
  description: Pages you, and takes your answer in the page's thread.
features:
  bot_user:
    display_name: onshift
    always_online: true
oauth_config:
  scopes:
    bot:
      - chat:write # pages and answers
      - files:write # charts and screenshots
      - channels:history # replies in a public channel
      - groups:history # replies in a private channel
      - channels:read # proving that the bot is in a public channel
      - groups:read # and in a private one
      - users:read # the name on an acknowledgement or approval
settings:
  event_subscriptions:
    bot_events:
      - message.channels
      - message.groups
  interactivity:
    is_enabled: true
  socket_mode_enabled: true
  org_deploy_enabled: false
  token_rotation_enabled: false
