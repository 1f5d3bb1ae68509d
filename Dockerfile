# Any Debian-like image whose python3 is 3.11 or later and has venv.
ARG BASE=python:3.12-slim

FROM ${BASE} AS build
RUN python3 -m venv /opt/mergebook
COPY pyproject.toml README.md /source/
COPY migrations /source/migrations
COPY service /source/service
RUN /opt/mergebook/bin/pip install --no-cache-dir "/source[postgres]"

FROM ${BASE}
COPY --from=build /opt/mergebook /opt/mergebook
ENV PATH=/opt/mergebook/bin:$PATH \
    XDG_CACHE_HOME=/var/cache \
    MERGEBOOK_DATA_DIR=/data \
    MERGEBOOK_HOST=0.0.0.0
# Compiled as root, so the server cannot change its own code here. It copies the kernels to /data at its first start.
RUN useradd --uid 10001 --no-create-home --home-dir /data mergebook \
    && install -d -o mergebook -g mergebook /data \
    && python -c "from mergebook.server.warmup import warm_up; warm_up()" \
    && chmod -R a+rX /var/cache/mergebook
USER 10001
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=5s --start-period=180s \
    CMD ["python", "-c", "import http.client, os; c = http.client.HTTPConnection('127.0.0.1', int(os.environ.get('MERGEBOOK_PORT') or 8000)); c.request('GET', '/readyz'); raise SystemExit(c.getresponse().status != 200)"]
ENTRYPOINT ["mergebook"]
CMD ["serve"]
