El caballo oye al lobo lento en el parque.
El oso blanco oye al lobo en el bosque.
El caballo busca al lobo lento.
El toro chico ayuda al gato viejo en el campo.
El toro chico ve al caballo lento.
El zorro rojo ve al toro blanco en el pueblo.
El oso oye al toro chico.
El perro llama al gato en el valle.
El toro lento oye al oso chico en el pueblo.
El toro cansado saluda al gato.
El gato rojo saluda al zorro.
El lobo ve al conejo viejo.
El conejo ayuda al toro lento en el valle.
El conejo viejo ayuda al gato blanco.
El perro saluda al perro lento.
El caballo sigue al conejo alto.
El gato lento ve al gato lento en el pueblo.
El oso lento ve al toro negro.
El lobo alto oye al zorro.
El oso negro ayuda al toro blanco en el valle.
El perro negro busca al lobo rojo en el pueblo.
El toro blanco ayuda al lobo.
El perro ve al zorro en el bosque.
El caballo cansado saluda al conejo rojo.
El caballo rojo ayuda al gato chico.
El gato cansado sigue al pato en el parque.
El toro lento sigue al gato en el parque.
El oso rojo saluda al pato cansado en el bosque.
El caballo ve al conejo negro.
El zorro blanco ve al zorro en el camino.
El oso saluda al lobo lento.
El caballo lento busca al pato lento.
El caballo oye al gato blanco.
El conejo busca al caballo en el camino.
El caballo blanco sigue al gato negro.
El toro viejo oye al oso en el valle.
El toro negro oye al conejo en el camino.
El gato blanco oye al zorro negro.
El toro blanco oye al lobo.
El gato ayuda al zorro en el campo.
El toro llama al pato.
El oso alto saluda al gato.
El caballo rojo busca al zorro rojo.
El gato llama al zorro alto en el camino.
El perro busca al oso.
El conejo viejo oye al zorro.
El zorro chico ayuda al zorro rojo.
El toro alto llama al perro lento en el parque.
El lobo saluda al toro viejo en el campo.
El perro sigue al oso lento en el valle.
El conejo chico ve al perro chico en el bosque.
El zorro ve al zorro en el campo.
El oso negro sigue al oso negro.
El toro llama al perro.
El lobo lento sigue al gato.
El toro chico saluda al lobo chico.
El toro chico oye al perro chico en el valle.
El perro sigue al toro viejo en el camino.
El gato sigue al perro en el pueblo.
El toro alto saluda al oso.
El zorro chico sigue al zorro blanco.
El zorro negro ayuda al oso negro en el valle.
El zorro lento ayuda al lobo.
El pato saluda al gato alto.
El toro ve al conejo lento en el bosque.
El conejo oye al zorro en el camino.
El zorro ve al lobo en el camino.
El pato sigue al perro blanco en el pueblo.
El pato cansado ve al zorro.
El gato alto busca al lobo en el camino.
El conejo lento ayuda al oso.
El conejo rojo ayuda al perro.
El toro cansado oye al toro en el camino.
El pato sigue al caballo en el bosque.
El conejo sigue al conejo.
El perro negro saluda al lobo en el bosque.
El caballo busca al lobo blanco en el bosque.
El gato ayuda al oso.
El caballo negro llama al pato.
El oso sigue al conejo negro en el bosque.
El oso alto llama al caballo viejo en el campo.
El conejo negro sigue al gato en el parque.
El oso rojo saluda al toro.
El zorro ayuda al toro alto en el valle.
El zorro sigue al oso viejo en el pueblo.
El toro chico oye al zorro blanco en el campo.
El zorro busca al pato negro en el valle.
El pato ve al caballo en el camino.
El caballo llama al pato.
El zorro saluda al gato chico.
El oso blanco oye al perro viejo en el parque.
El oso llama al pato negro.
El pato busca al gato.
El oso sigue al caballo.
El perro sigue al perro alto en el camino.
El caballo chico oye al perro.
El pato busca al oso viejo.
El caballo rojo sigue al oso lento en el campo.
El zorro saluda al perro en el pueblo.
El toro rojo ve al zorro cansado en el valle.
