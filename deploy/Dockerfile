# From the top of the checkout: docker build -f deploy/Dockerfile -t cocluster .
FROM python:3.11-slim
COPY pyproject.toml README.md app.py /src/
COPY cocluster /src/cocluster
COPY layouts /src/layouts
COPY callbacks /src/callbacks
COPY assets /src/assets
RUN pip install --no-cache-dir "/src[workers]" && useradd --create-home cocluster && install -d -o cocluster /data
USER cocluster
ENV COCLUSTER_HOME=/data COCLUSTER_HOST=0.0.0.0
VOLUME /data
EXPOSE 8050
ENTRYPOINT ["cocluster"]
CMD ["serve", "--no-browser"]
