apiVersion: app.lightbend.com/v1alpha1
kind: AkkaCluster
metadata:
  name: orders
  namespace: orders
spec:
  replicas: 3
  template:
    spec:
      containers:
        - name: orders
          image: registry.example.com/acme/orders:1.0.0
          ports:
            - name: management
              containerPort: 8558 # Pekko listens on 7626.
