<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>lockstep</groupId>
  <artifactId>{{.Name}}-node</artifactId>
  <version>1</version>
  <dependencies>
    {{- range $release := .Releases}}{{range .Artifacts}}
    <dependency>
      <groupId>{{$release.Group}}</groupId>
      <artifactId>{{$.Name}}-{{.}}_2.13</artifactId>
      <version>{{$release.Version}}</version>
    </dependency>
    {{- end}}{{end}}
  </dependencies>
</project>
