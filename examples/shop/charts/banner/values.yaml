image: nginxinc/nginx-unprivileged:1.28-alpine
text: Welcome
