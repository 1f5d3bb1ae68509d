# Needs a Secret named mergebook, with MERGEBOOK_DATABASE_URL and MERGEBOOK_ADMIN_KEY.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [api.yaml, worker.yaml]
images:
  - name: mergebook
    newName: registry.example.com/mergebook # Where you pushed the image.
    newTag: 2.0.0
