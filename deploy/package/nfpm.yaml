# The Debian package. dist.sh sets the variables.
name: redial
arch: ${DEB_ARCH}
version: ${DEB_VERSION}
version_schema: none
section: net
maintainer: The Redial project
description: |
  Webhook retry notifier
  Calls a merchant's notify URL until the merchant acknowledges, on RabbitMQ and Redis.
depends: [ca-certificates, passwd]
suggests: [rabbitmq-server, redis-server, postgresql]
scripts:
  postinstall: deploy/package/postinst.sh
  preremove: deploy/package/prerm.sh
contents:
  - {src: "${DEB_BINARY}", dst: /usr/bin/redial, expand: true, file_info: {mode: 0755}}
  - {src: config.toml, dst: /etc/redial/config.toml, type: config|noreplace, file_info: {mode: 0644}}
  - {src: deploy/systemd/redial.service, dst: /lib/systemd/system/redial.service, file_info: {mode: 0644}}
  - {src: deploy/profiles.toml, dst: /usr/share/redial/profiles.toml, file_info: {mode: 0644}}
  - {src: deploy/rabbitmq, dst: /usr/share/redial/rabbitmq, type: tree}
  - {src: deploy/redis, dst: /usr/share/redial/redis, type: tree}
  - {src: deploy/nginx, dst: /usr/share/redial/nginx, type: tree}
  - {src: deploy/prometheus, dst: /usr/share/redial/prometheus, type: tree}
  - {src: deploy/grafana, dst: /usr/share/redial/grafana, type: tree}
