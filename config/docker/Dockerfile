# From the top of a checkout: docker build -f config/docker/Dockerfile -t loadwatch .

FROM python:3.11-slim AS build
ARG EXTRAS=oracle,mssql,postgres,mysql
COPY . /source
RUN python -m venv /opt/loadwatch \
    && /opt/loadwatch/bin/pip install --no-cache-dir "/source[${EXTRAS}]"

FROM python:3.11-slim
COPY --from=build /opt/loadwatch /opt/loadwatch
RUN useradd --uid 10001 --no-create-home loadwatch \
    && install -d -m 0700 -o loadwatch /var/lib/loadwatch
ENV PATH=/opt/loadwatch/bin:$PATH LOADWATCH_CONFIG=/etc/loadwatch/loadwatch.yaml LOADWATCH_LOG=json
USER loadwatch
VOLUME /var/lib/loadwatch
EXPOSE 9877
HEALTHCHECK CMD ["python", "-c", "import urllib.request as r; r.build_opener(r.ProxyHandler({})).open('http://127.0.0.1:9877/healthz', timeout=5)"]
ENTRYPOINT ["loadwatch"]
CMD ["watch"]
