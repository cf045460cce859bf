# Needs a Postgres, a bucket, and the Secret `meltwatch` that names them: see docs/deployment.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - server.yaml
  - worker.yaml
  - gpu-worker.yaml
images:
  - name: meltwatch
    newName: registry.example/meltwatch
