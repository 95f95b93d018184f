# See docs/docker.md.
FROM python:3.13-slim

COPY pyproject.toml README.md /source/
COPY monitor /source/monitor
COPY store /source/store
RUN pip install --no-cache-dir '/source[cluster]' \
    && rm -r /source \
    && useradd --uid 8750 --user-group airtally \
    && install -d -o airtally -g airtally -m 750 /airtally/data

# Every command finds ./config.toml and ./data here. The compiled kernels outlast the container, in the volume.
WORKDIR /airtally
VOLUME /airtally/data
ENV NUMBA_CACHE_DIR=/airtally/data/kernels
USER 8750:8750

EXPOSE 8750
HEALTHCHECK --start-period=5m \
    CMD ["python", "-c", "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8750/healthz')"]
ENTRYPOINT ["airtally"]
CMD ["run", "--listen", "0.0.0.0:8750"]
