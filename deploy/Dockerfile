# The host, with its web console. From a checkout:
#   npm pack --pack-destination deploy && docker build -t REGISTRY/csa-host deploy
ARG BASE=docker.io/library/node:24-trixie-slim
FROM ${BASE}

# The package is bundled, so there is nothing to install.
ADD containerized-strands-agents-*.tgz /opt/
RUN chmod +x /opt/package/bin/cli.js && ln -s /opt/package/bin/cli.js /usr/local/bin/csa && \
  mkdir /data && chown 1000:1000 /data

USER 1000:1000
ENV HOME=/data CONTAINERIZED_STRANDS_DATA_DIR=/data/host CONTAINERIZED_AGENTS_ENGINE=kubernetes
WORKDIR /data
EXPOSE 8000
CMD ["csa", "ui", "--host", "0.0.0.0", "--port", "8000"]
