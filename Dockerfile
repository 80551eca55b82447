# Any image with Node 24, npm and a shell.
ARG BASE=node:24-bookworm-slim

FROM ${BASE} AS build
WORKDIR /app
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts --no-audit --no-fund
COPY tsconfig.json ./
COPY src src
RUN npm run build && chmod +x dist/cli/main.js && npm ci --omit=dev --ignore-scripts --no-audit --no-fund

FROM ${BASE} AS web
# With a version such as 26.9.0, the image also serves Actual's web app.
ARG ACTUAL_WEB_VERSION
WORKDIR /web
RUN mkdir build && if [ -n "$ACTUAL_WEB_VERSION" ]; then \
      npm pack --silent "@actual-app/web@$ACTUAL_WEB_VERSION" && tar -xzf ./*.tgz --strip-components=1 --no-same-owner; \
    fi && chmod -R a+rX build

FROM ${BASE}
ARG ACTUAL_WEB_VERSION
WORKDIR /app
COPY --from=web /web/build actual-web
COPY --from=build /app/node_modules node_modules
COPY --from=build /app/dist dist
COPY package.json LICENSE ./
COPY sql sql
COPY proto proto
RUN chmod -R a+rX package.json sql proto && ln -s /app/dist/cli/main.js /usr/local/bin/syncline

# With the embedded database off, data can never land on the container's own disk.
ENV NODE_ENV=production SYNCLINE_EMBEDDED=off SYNCLINE_HOST=0.0.0.0
ENV SYNCLINE_WEB_ROOT=${ACTUAL_WEB_VERSION:+/app/actual-web}
# A number, so that Kubernetes can tell that it is not root.
USER 1000:1000
EXPOSE 5006
# A certificate names the public host, not the loopback address, so it is not checked.
HEALTHCHECK --interval=10s --timeout=5s --start-period=60s CMD ["node", "-e", "\
const { SYNCLINE_TLS_CERT, SYNCLINE_PORT } = process.env; \
const probe = { host: '127.0.0.1', port: SYNCLINE_PORT || 5006, path: '/readyz', rejectUnauthorized: false }; \
require(SYNCLINE_TLS_CERT ? 'https' : 'http').get(probe, (reply) => process.exit(reply.statusCode === 200 ? 0 : 1));"]
# No shell in between, so SIGTERM reaches the server.
ENTRYPOINT ["syncline"]
CMD ["serve"]
