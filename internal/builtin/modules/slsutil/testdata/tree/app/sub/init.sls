{% include './where.j2' %}
{% import '../where.j2' as relative %}{{ relative }}
{% import 'app/where.j2' as absolute %}{{ absolute }}
{% import 'app/where.j2' as shared with context %}{{ shared }}
{% import 'where.j2' as top %}{{ top }}
