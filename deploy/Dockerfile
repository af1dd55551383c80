# One image for the collector, the uplink, the command line, and the agent that pods copy.
#   ./dev wheel && docker build -f deploy/Dockerfile -t frametap dist
FROM python:3.15-slim AS unpack
COPY frametap-*.whl /wheel/
RUN pip install --no-cache-dir --no-index --no-deps --target /opt/frametap /wheel/*.whl

FROM debian:13-slim
# hadolint ignore=DL3008
RUN apt-get update \
 && apt-get install -y --no-install-recommends ca-certificates \
 && rm -rf /var/lib/apt/lists/* \
 && install -d -o 65532 -g 65532 -m 700 /var/lib/frametap
COPY --from=unpack /opt/frametap /opt/frametap
# A volume's own folder may belong to root, and a home must be its user's.
ENV PATH=/opt/frametap/bin:$PATH FRAMETAP_HOME=/var/lib/frametap/home
USER 65532:65532
EXPOSE 7477 7478
CMD ["frametapd", "--listen=0.0.0.0:7477", "--http=0.0.0.0:7478", "--log-json", \
     "--tokens=/etc/frametap/tokens", \
     "--tls-cert=/etc/frametap/cert.pem", "--tls-key=/etc/frametap/key.pem"]
